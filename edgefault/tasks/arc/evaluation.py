"""Scores on the simulated test sets and on labelled recordings."""

import math
import re
from typing import Any

import numpy as np

from edgefault import progress
from edgefault.errors import InputError
from edgefault.reference.arc.front import Front
from edgefault.reference.arc.pipeline import judge
from edgefault.reference.arc.score import Scorer
from edgefault.simulate.household.noise import NOISES, Noise
from edgefault.tasks.arc import recordings
from edgefault.tasks.arc.examples import TEST_SCENES
from edgefault.tasks.arc.scoring import score_windows, window_targets
from edgefault.tasks.arc.simulated import steady_examples, test_examples
from edgefault.tasks.task import Data, Pipeline


def evaluate_in_noise(
    front: Front, pipeline: Pipeline, name: str, seed: int, effort: float
) -> dict[str, Any]:
    """On the steady set. `name` is a kind of noise and its ratio in dB, as in white:5."""
    if not (named := re.fullmatch(rf"({'|'.join(NOISES)}):(-?\d{{1,2}}(?:\.\d+)?)", name)):
        raise InputError(
            f"There are no conditions {name!r}. Give {', '.join(NOISES)} and the dB, as in white:5."
        )
    examples = steady_examples(front, math.ceil(TEST_SCENES * effort), seed, Noise(named[1], float(named[2])))
    pipeline.scored = examples
    return pipeline.specification.score(pipeline.outputs(examples), examples)


def evaluate(
    front: Front, scorer: Scorer, pipeline: Pipeline, data: Data, seed: int, effort: float
) -> dict[str, Any]:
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
        examples = pipeline.scored = test_examples(front, math.ceil(TEST_SCENES * effort), seed)
        flags.append(judge(scorer, pipeline.graph, examples.inputs)[0] > 0)
        targets.append(examples.targets)
    joined = {name: np.concatenate([part[name] for part in targets]) for name in targets[0]}
    return score_windows(np.concatenate(flags), joined) | trips
