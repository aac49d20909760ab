"""Scores on simulated events and on labelled ones."""

from functools import partial
from typing import Any

import numpy as np

from edgefault.data.examples import Examples
from edgefault.reference.locate.decision import RANKED, TYPES, Calibration, cascade, phase_names
from edgefault.reference.network import run_network
from edgefault.tasks.locate import scoring, simulated
from edgefault.tasks.locate.answers import answer
from edgefault.tasks.locate.examples import TEST_EVENTS
from edgefault.tasks.locate.labelled import read_events
from edgefault.tasks.locate.setup import Setup
from edgefault.tasks.task import Data, Pipeline

_BASELINE_EVENTS = 36_000


def evaluate_simulated(
    setup: Setup,
    calibration: Calibration,
    pipeline: Pipeline,
    name: str,
    seed: int,
    effort: float,
    baseline: bool,
) -> dict[str, Any]:
    conditions = simulated.named_conditions(name, setup)
    examples = pipeline.scored = simulated.simulated_examples(
        setup, conditions, TEST_EVENTS * effort, seed, simulated.EVALUATION
    )
    targets, outputs = examples.targets, run_network(pipeline.graph, examples.inputs)
    decisions = cascade(
        calibration, outputs, targets["first_phase"], targets["complete"] > 0, targets["healthy_before"] > 0
    )
    scores = {"conditions": name, **scoring.score_stages(outputs, targets, setup.site.feeder.sections)}
    scores |= scoring.score_verdicts(
        scoring.named_sections(decisions, targets["triggered"]), targets["section"]
    )
    if baseline:
        train = simulated.simulated_examples(
            setup, conditions, _BASELINE_EVENTS * effort, seed, simulated.BASELINE
        )
        scores |= tree_scores(train, examples)
    return scores


def tree_scores(train: Examples, test: Examples) -> dict[str, float]:
    """Extra trees on the network's own phasors, trained under the very conditions of the test."""
    from sklearn.ensemble import ExtraTreesClassifier

    scores = {}
    for target in ("type", "section"):
        known, asked = (part[part.targets[target] >= 0] for part in (train, test))
        trees = ExtraTreesClassifier(60, max_features=0.3, random_state=0)
        trees.fit(known.inputs[-1].reshape(len(known), -1), known.targets[target])
        called = trees.predict(asked.inputs[-1].reshape(len(asked), -1))
        called = np.where(asked.targets["triggered"], called, 0 if target == "type" else -1)
        scores[f"tree_{target}_accuracy"] = float(np.mean(called == asked.targets[target]))
    return scores


def evaluate_recorded(setup: Setup, pipeline: Pipeline, data: Data) -> dict[str, Any]:
    """Scores what `predict` answers."""
    events, sections = read_events(setup, data, partial(answer, setup, pipeline)), setup.site.feeder.sections
    answers = [given for given, _, _ in events]
    targets = {
        name: np.array([getattr(labels, name) for _, labels, _ in events]) for name in vars(events[0][1])
    }
    called = np.array([TYPES.index(given["label"]) for given in answers])
    masks = np.array([[phase_names(mask) for mask in range(8)].index(given["phases"]) for given in answers])
    ranks = np.full((len(answers), RANKED), -1)
    for row, given in zip(ranks, answers, strict=True):
        row[: len(given["sections"])] = [sections.index(ranked["section"]) for ranked in given["sections"]]
    named = np.where([given["section_confidence"] is not None for given in answers], ranks[:, 0], -1)
    return scoring.score_answers(targets, called, masks, ranks, sections) | scoring.score_verdicts(
        named, targets["section"]
    )
