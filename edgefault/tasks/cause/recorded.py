"""A user's labelled records, ready for cross-validation."""

import math
from dataclasses import dataclass, replace

import numpy as np

from edgefault import progress
from edgefault.data import Labelled, read_labelled
from edgefault.data.examples import Examples
from edgefault.errors import InputError
from edgefault.reference.cause.maps import Front
from edgefault.reference.cause.pipeline import maps_of
from edgefault.reference.cause.window import Window, window_of
from edgefault.simulate.household.draw import Draw
from edgefault.tasks.cause import augment, forest
from edgefault.tasks.cause.incidents import group_numbers
from edgefault.tasks.cause.records import Cut, cut_recording
from edgefault.tasks.task import Data

MOST_RECORDS = 10_000
_COPIES_A_CASE, _MOST_COPIES = 60, 20_000


@dataclass(frozen=True)
class Records:
    labels: list[str]
    cuts: list[Cut]
    windows: list[Window]
    groups: np.ndarray

    @classmethod
    def read(cls, data: Data) -> "Records":
        cuts: list[Cut] = []

        def keep_cut(item: Labelled) -> None:
            cuts.append(cut_recording(item.recording))

        items = read_labelled(data.recorded, check=keep_cut, **data.reading)
        if len(items) > MOST_RECORDS:
            raise InputError(f"There are {len(items)} records. Give at most {MOST_RECORDS}.")
        windows = [window_of(cut.record) for cut in cuts]
        groups = group_numbers(items, cuts)
        if (found := len(set(groups))) < len({item.group for item in items}):
            progress.say(f"The {len(items)} records look like {found} incidents; each is kept together.")
        return cls([item.label for item in items], cuts, windows, groups)

    def examples(self, front: Front, classes: tuple[str, ...]) -> Examples:
        if unknown := sorted(set(self.labels) - set(classes)):
            raise InputError(
                f"The model has no class {', '.join(unknown)}; it has {', '.join(classes)}. "
                "Fit a model to these labels."
            )
        labels = np.array([classes.index(label) for label in self.labels])
        unknown_course = np.full(len(labels), -1)
        targets = {"label": labels, "course": unknown_course, "between_phases": unknown_course}
        targets["burst_cycles"] = unknown_course.astype(np.float32)
        return Examples(
            [maps_of(front, self.windows)], targets | {"group": self.groups}, np.ones(len(labels))
        )


@dataclass(frozen=True)
class RecordPool:
    """A `Pool`. A case is one class within one incident."""

    records: Examples
    copies: Examples
    source_rows: np.ndarray
    """Of each copy."""
    features: np.ndarray
    simulated: Examples | None

    @classmethod
    def of(
        cls, found: Records, front: Front, classes: tuple[str, ...], seed: int, simulated: Examples | None
    ) -> "RecordPool":
        records = found.examples(front, classes)
        shares = _shares_of_case(records)
        counts = np.ceil(shares * min(_COPIES_A_CASE, _MOST_COPIES / shares.sum())).astype(int)
        rows = np.repeat(np.arange(len(records)), counts)
        draw = Draw(seed)
        cuts = (found.cuts[row] for row in progress.track(rows, "Varying the records"))
        maps = np.array([front.map_of(window_of(augment.varied(draw, c.waves, c.time))) for c in cuts])
        copies = Examples.join([records, replace(records[rows], inputs=[maps])])
        features = [forest.features(window, month=front.month, hour=front.hour) for window in found.windows]
        return cls(records, copies, np.r_[np.arange(len(records)), rows], np.array(features), simulated)

    def training(self, rows: np.ndarray) -> Examples:
        weights = np.zeros(len(self.records))
        weights[rows] = _balanced(self.records[rows])
        weights = (weights / np.bincount(self.source_rows))[self.source_rows]
        own = replace(self.copies, weights=weights)[weights > 0]
        if self.simulated is None:
            return own
        as_much = np.full(len(self.simulated), weights.sum() / len(self.simulated))
        return Examples.join([own, replace(self.simulated, weights=as_much)])

    def baseline(self, train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        known = self.records[train]
        return forest.forest_labels(
            self.features[train], known.targets["label"], _balanced(known), self.features[test], seed
        )


def _shares_of_case(records: Examples) -> np.ndarray:
    pairs = np.column_stack([records.targets["group"], records.targets["label"]])
    _, case, sizes = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
    return 1 / sizes[case.ravel()]


def _balanced(records: Examples) -> np.ndarray:
    """Fifty records of one incident count once, and rare classes count more.

    The balance goes half way, by the root: in full, a class seen twice would claim a quarter of all answers.
    """
    shares, labels = _shares_of_case(records), records.targets["label"]
    weights = shares / np.sqrt(np.bincount(labels, shares))[labels]
    return weights * math.fsum(shares) / weights.sum()
