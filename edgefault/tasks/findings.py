"""What a task gives to its reports: `findings` in its `report.py`, and `explain` in its `report_event.py`."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgefault.data.examples import Examples
from edgefault.report.page import Block, Figure, Section
from edgefault.report.scores import Choice, View
from edgefault.tasks.task import Data, Pipeline

MOST_MISTAKES = 6
"""That are drawn."""


@dataclass(frozen=True)
class Evaluation:
    """One that has just been run."""

    pipeline: Pipeline
    data: Data
    conditions: str | None
    seed: int
    effort: float
    scores: dict[str, Any]


@dataclass(frozen=True)
class Findings:
    unit: str
    """What the scores count, in the plural."""
    method: str
    tiles: Sequence[tuple[str, str]]
    score_blocks: Sequence[Block]
    sections: Sequence[Section]
    noise: Section
    mistakes: Sequence[Figure]
    """The worst first."""
    mistakes_text: str

    examples: Examples
    """Those that the float network is to be tried on. The next three have a row for each."""
    outputs: list[np.ndarray]
    choice: Choice
    views: Sequence[View]

    warnings: Sequence[str] = ()
    decision_s: float | None = None
    """The time between decisions, if they come steadily."""


@dataclass(frozen=True)
class Explanation:
    verdict: str
    tiles: Sequence[tuple[str, str]]
    sections: Sequence[Section]
    warnings: Sequence[str] = ()


def findings(run: Evaluation) -> Findings:
    module = importlib.import_module(f"edgefault.tasks.{run.pipeline.task}.report")
    return module.findings(run.pipeline.specification, run)


def explain(pipeline: Pipeline, recording: Any, answer: dict[str, Any]) -> Explanation:
    """`recording` is from the task's `read`, and `answer` from its `predict`."""
    module = importlib.import_module(f"edgefault.tasks.{pipeline.task}.report_event")
    return module.explain(pipeline.specification, pipeline, recording, answer)
