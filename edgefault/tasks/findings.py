"""What a task gives to its reports: `findings` in its `report.py`, and `explain` in its `report_event.py`."""

import importlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from edgefault.data.examples import Examples
from edgefault.graph import Graph
from edgefault.parallel import spread
from edgefault.report.page import Block, Figure, Section
from edgefault.report.scores import Choice, View
from edgefault.tasks.task import Data, Pipeline, Task
from edgefault.train.quiet import as_a_job

MOST_MISTAKES = 6
"""That are drawn."""
_EFFORT_WORTH_WORKERS = 0.5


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


def in_noise(
    run: Evaluation, kinds: Iterable[str], levels_db: Sequence[int], effort: float
) -> dict[str, dict[float, dict[str, Any]]]:
    """The scores under each kind and level of noise, on every core."""
    cells = list(product(kinds, levels_db))
    work = partial(_scores_under, run.pipeline.specification, run.pipeline.graph, run.seed, effort)
    least = 1 if run.effort >= _EFFORT_WORTH_WORKERS else len(cells) + 1
    scores = spread(work, [f"{kind}:{level_db}" for kind, level_db in cells], "Adding noise", least=least)
    found: dict[str, dict[float, dict[str, Any]]] = {}
    for (kind, level_db), each in zip(cells, scores, strict=True):
        found.setdefault(kind, {})[level_db] = each
    return found


def _scores_under(task: Task, graph: Graph, seed: int, effort: float, conditions: str) -> dict[str, Any]:
    with as_a_job():
        return task.evaluate_under(Pipeline(task, graph), conditions, seed, effort, baseline=False)


def findings(run: Evaluation) -> Findings:
    module = importlib.import_module(f"edgefault.tasks.{run.pipeline.task}.report")
    return module.findings(run.pipeline.specification, run)


def explain(pipeline: Pipeline, recording: Any, answer: dict[str, Any]) -> Explanation:
    """`recording` is from the task's `read`, and `answer` from its `predict`."""
    module = importlib.import_module(f"edgefault.tasks.{pipeline.task}.report_event")
    return module.explain(pipeline.specification, pipeline, recording, answer)
