"""Scores on the simulated test sets and on labelled recordings."""

import math
from typing import Any

import numpy as np

from edgefault import progress
from edgefault.reference.arc.front import Front
from edgefault.tasks.arc import recordings
from edgefault.tasks.arc.scoring import score_windows, window_targets
from edgefault.tasks.task import Data, Pipeline


def evaluate(front: Front, pipeline: Pipeline, data: Data, seed: int, effort: float) -> dict[str, Any]:
    flags, targets, trips = [], [], {}
    if data.recorded:
        items = recordings.read_checked(front, data)
        wrong: dict[str, list[str]] = {"false_trips": [], "missed_trips": []}
        for item in progress.track(items, "Evaluating"):
            decisions = recordings.decide(front, pipeline, item.recording)
            labels = recordings.window_labels(front, item, front.decision_end(np.arange(len(decisions))))
            flags.append(decisions["flagged"][labels >= 0] == 1)
            targets.append(window_targets(labels[labels >= 0], item.load or item.label, "recorded"))
            has_arc = "arc" in recordings.labels_in(item)
            if has_arc != bool(decisions["cause"][-1]):
                wrong["missed_trips" if has_arc else "false_trips"].append(item.recording.name)
        trips = {"recordings": len(items), **wrong}
    if data.simulated:
        from edgefault.tasks.arc.examples import TEST_SCENES
        from edgefault.tasks.arc.simulated import test_examples

        examples = test_examples(front, math.ceil(TEST_SCENES * effort), seed)
        logits = pipeline.outputs(examples)[0]
        flags.append(logits[:, 1] > logits[:, 0])
        targets.append(examples.targets)
    joined = {name: np.concatenate([part[name] for part in targets]) for name in targets[0]}
    return score_windows(np.concatenate(flags), joined) | trips
