"""Training, validation and test windows, from the simulator, from recordings, or from both."""

import math
from dataclasses import replace

import numpy as np

from edgefault import progress
from edgefault.data import Labelled, split_by_group
from edgefault.data.examples import Examples, Splits
from edgefault.errors import InputError
from edgefault.reference.arc.front import Front, track
from edgefault.reference.arc.inputs import make_inputs
from edgefault.tasks.arc import recordings, simulated
from edgefault.tasks.arc.scoring import window_targets
from edgefault.tasks.arc.simulated import Purpose
from edgefault.tasks.task import Data

TRAINING_SCENES = 32_000
TEST_SCENES = 1_200
_PAPER_SIZE_SHARE = 0.15  # it is slow, and gets through no more in its steps
_MOST_RECORDED_WINDOWS = 150_000
_MOST_RECORDED_SHARE = 0.4
_MOST_RECORDED_WEIGHT = 50


def make_splits(front: Front, data: Data, seed: int, effort: float) -> Splits:
    parts: list[list[Examples]] = [[], [], []]
    if data.recorded:  # first, since it may be refused
        parts = _recorded_parts(front, data, seed)
    if data.simulated:
        effort *= _PAPER_SIZE_SHARE if front.raw_window else 1
        count = math.ceil(TRAINING_SCENES * effort)
        train = simulated.training_examples(front, Purpose.TRAINING, count, seed)
        # A few recordings are what the user cares about; among the simulated windows they would be lost.
        recorded = max(sum(map(len, parts[0])), 1)
        weight = min(
            _MOST_RECORDED_SHARE / (1 - _MOST_RECORDED_SHARE) * len(train) / recorded, _MOST_RECORDED_WEIGHT
        )
        parts[0] = [train, *(replace(part, weights=part.weights * weight) for part in parts[0])]
        parts[1].append(
            simulated.training_examples(front, Purpose.VALIDATION, min(math.ceil(count / 20), 800), seed)
        )
        parts[2].append(simulated.test_examples(front, math.ceil(TEST_SCENES * min(effort, 1)), seed))
    train, validation, test = map(Examples.join, parts)
    return Splits(train if data.simulated else _balanced(train), validation, test)


def _balanced(examples: Examples) -> Examples:
    labels = examples.targets["label"]
    counts = np.bincount(labels, minlength=2)
    if not counts.all():
        raise InputError(
            "The training recordings hold whole windows of only one class. Record both arc and normal."
        )
    return replace(examples, weights=1 / counts[labels])


def _recorded_parts(front: Front, data: Data, seed: int) -> list[list[Examples]]:
    items = recordings.read_checked(front, data)
    groups = [item.group for item in items]
    # A recording that runs normally and then arcs gives both classes.
    pairs = [(label, item.group) for item in items for label in recordings.labels_in(item)]
    if data.simulated and (len(set(groups)) < 6 or len({label for label, _ in pairs}) < 2):
        order = np.random.default_rng(seed).permutation(sorted(set(groups))).tolist()
        held = len(order) // 6
        split_groups = [set(order[2 * held :]), set(order[held : 2 * held]), set(order[:held])]
    else:
        splits = split_by_group([label for label, _ in pairs], [group for _, group in pairs], seed)
        split_groups = [{pairs[index][1] for index in split} for split in splits]
    each = _MOST_RECORDED_WINDOWS / sum(item.recording.duration_s for item in items)
    generator = np.random.default_rng(seed)
    windows = [
        recorded_windows(front, item, math.ceil(each * item.recording.duration_s), generator)
        for item in progress.track(items, "Reading recordings")
    ]
    return [
        [part for part, group in zip(windows, groups, strict=True) if group in chosen]
        for chosen in split_groups
    ]


def recorded_windows(front: Front, item: Labelled, most: int, generator: np.random.Generator) -> Examples:
    samples = np.concatenate(list(recordings.sample(front, item.recording)))
    labels = recordings.window_labels(front, item, front.decision_ends(len(samples)))
    chosen = np.sort(generator.permutation(np.flatnonzero(labels >= 0))[:most])
    tracked = track(front, samples)
    parts = []
    for rows in np.array_split(chosen, len(chosen) // 1024 + 1):
        targets = window_targets(labels[rows], item.load or item.label, "recorded")
        parts.append(Examples(make_inputs(front, tracked, rows)[0], targets, np.ones(len(rows), np.float32)))
    return Examples.join(parts)
