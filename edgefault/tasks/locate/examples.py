"""Training, validation and test examples, from the simulator and from labelled events."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from edgefault.data import split_by_group
from edgefault.data.examples import Examples, Splits
from edgefault.simulate.feeder.scenes import Conditions
from edgefault.tasks.locate import simulated
from edgefault.tasks.locate.labelled import read_events
from edgefault.tasks.locate.native_front import NativeFront
from edgefault.tasks.locate.records import prepare
from edgefault.tasks.locate.setup import Setup
from edgefault.tasks.task import Data

TRAINING_EVENTS, VALIDATION_EVENTS, TEST_EVENTS = 150_000, 9_000, 9_000
_SEVERAL_METERS_FACTOR = 2  # half of their training events are under heavy noise
_LEAST_EVENTS = 180
_RECORDED_SHARE = 0.25  # of the draws, beside simulated events


def make_splits(setup: Setup, data: Data, seed: int, effort: float) -> Splits:
    """With recorded events, the test split holds those alone."""
    train, validation, test = [], [], None
    if data.recorded:
        recorded, groups = _recorded(setup, data)
        parts = [recorded[rows] for rows in split_by_group(recorded.targets["type"], groups, seed)]
        train, validation, test = [_balanced(parts[0], _RECORDED_SHARE)], [parts[1]], parts[2]

    def simulate(conditions: Conditions | None, events: int, stream: int) -> Examples:
        return simulated.simulated_examples(
            setup, conditions, max(events * effort, _LEAST_EVENTS), seed, stream
        )

    if data.simulated:
        events = TRAINING_EVENTS * (_SEVERAL_METERS_FACTOR if setup.front.meters > 1 else 1)
        train.append(_balanced(simulate(None, events, simulated.TRAINING), 1 - _RECORDED_SHARE))
        validation.append(simulate(None, VALIDATION_EVENTS, simulated.VALIDATION))
    return Splits(
        Examples.join(train),
        Examples.join(validation),
        test or simulate(Conditions(), TEST_EVENTS, simulated.TEST),
    )


def _balanced(examples: Examples, total: float) -> Examples:
    """The paper's Eq. 2: each type is drawn as often."""
    types = examples.targets["type"]
    weights = 1 / np.bincount(types)[types]
    return replace(examples, weights=weights * total / weights.sum())


def _recorded(setup: Setup, data: Data) -> tuple[Examples, list[str]]:
    events = read_events(setup, data, partial(prepare, setup))

    def rows() -> Iterator[tuple[np.ndarray, simulated.Labels]]:
        for prepared, labels, _ in events:
            known = bool(labels.type) and not prepared.doubt
            section = labels.section if known else simulated.UNKNOWN
            yield (
                prepared.strongest().record,
                replace(labels, section=section, fits=1 if known else simulated.UNKNOWN),
            )

    return simulated.as_examples(NativeFront(setup), rows()), [group for _, _, group in events]
