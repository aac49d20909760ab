"""What a task gives to its reports. Each task's `report.py` is a `Reporter`."""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from edgefault.data.examples import Examples
from edgefault.report.page import Block, Figure, Section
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
    """Those that the float network is to be tried on. The rest has a row for each."""
    outputs: list[np.ndarray]
    truth: np.ndarray
    wrong: np.ndarray
    embeddings: np.ndarray
    colourings: Mapping[str, np.ndarray]
    """Ways to name the rows in the t-SNE, beside their classes."""


@dataclass(frozen=True)
class Explanation:
    verdict: str
    tiles: Sequence[tuple[str, str]]
    sections: Sequence[Section]


class Reporter(Protocol):
    def findings(self, task: Any, run: Evaluation) -> Findings: ...

    def explain(self, task: Any, pipeline: Pipeline, recording: Any, answer: dict[str, Any]) -> Explanation:
        """`recording` is from the task's `read`, and `answer` from its `predict`."""


def reporter(task: str) -> Reporter:
    return importlib.import_module(f"edgefault.tasks.{task}.report")
