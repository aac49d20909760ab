"""Scores for data too small to spare a test set: a record is judged by a model that never saw its group."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np

from edgefault.data.examples import Examples, Pool
from edgefault.errors import InputError
from edgefault.parallel import spread
from edgefault.tasks.task import Data
from edgefault.train.quiet import as_a_job

USUAL_FOLDS = 5
MOST_FOLDS = 50

Judge = Callable[[Examples, Examples], tuple[np.ndarray, np.ndarray]]
"""Trains on some examples, and gives the int8 and the float logits of others."""


@runtime_checkable
class LearnsFromFew(Protocol):
    """A task that gives each record one class, and that is fitted to records through folds."""

    def pool(self, data: Data, seed: int, effort: float, chosen: Collection[str]) -> tuple[Any, Pool]:
        """The records, and the task with whatever they decide that the user has not `chosen`."""

    def usual_start(self) -> str | None:
        """The shipped model that a fit to records starts from."""

    def calibrated_on(self, logits: np.ndarray, examples: Examples) -> Any:
        """The task with a `temperature` that suits these logits."""


@dataclass(frozen=True)
class OutOfFold:
    """A row for each record."""

    folds: np.ndarray
    logits: np.ndarray
    float_logits: np.ndarray
    baseline_labels: np.ndarray


def deal_folds(labels: np.ndarray, groups: np.ndarray, folds: int | None, seed: int) -> np.ndarray:
    """Each record's fold. Groups stay whole, and each class's groups are spread as evenly as they can be."""
    _, group = np.unique(groups, return_inverse=True)
    holds = np.zeros((group.max() + 1, labels.max() + 1))
    holds[group, labels] = 1
    if len(holds) < 3 or holds.sum(axis=0).max() < 2:
        raise InputError(
            f"The records are only {len(holds)} separate incidents, too few to learn from and to test on. "
            "Give three or more of each class; records with one `group` in labels.csv count as one."
        )
    folds = min(USUAL_FOLDS, len(holds)) if folds is None else folds
    if not 2 <= folds <= min(len(holds), MOST_FOLDS):
        raise InputError(f"--folds must be 2 to {min(len(holds), MOST_FOLDS)} for these groups, not {folds}.")
    # scikit-learn's StratifiedGroupKFold balances records, so one large incident would fill a fold alone.
    order = np.random.default_rng(seed).permutation(len(holds))
    rarest = np.where(holds, holds.sum(axis=0), np.inf).min(axis=1)
    held, place = np.zeros((folds, holds.shape[1])), np.zeros(len(holds), int)
    for index in order[np.argsort(rarest[order], kind="stable")]:
        sizes = held.sum(axis=1)
        place[index] = np.lexsort((sizes, held @ holds[index], sizes > 0))[0]
        held[place[index]] += holds[index]
    return place[group]


def out_of_fold(pool: Pool, folds: np.ndarray, judge: Judge, seed: int) -> OutOfFold:
    tests = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    results = list(spread(partial(_one_fold, pool, judge, seed), tests, "Cross-validating", least=2))
    order = np.argsort(np.concatenate(tests))
    return OutOfFold(folds, *(np.concatenate(parts)[order] for parts in zip(*results, strict=True)))


def _one_fold(pool: Pool, judge: Judge, seed: int, test: np.ndarray) -> tuple[np.ndarray, ...]:
    train = np.setdiff1d(np.arange(len(pool.records)), test)
    with as_a_job():
        return *judge(pool.training(train), pool.records[test]), pool.baseline(train, test, seed)


def fold_scores(task: Any, records: Examples, found: OutOfFold) -> dict[str, Any]:
    """Each fold's confidence is calibrated on the other folds, so that its score is held out too."""
    calibrated = np.zeros_like(found.logits)
    for fold in np.unique(found.folds):
        others = found.folds != fold
        temperature = task.calibrated_on(found.logits[others], records[others]).temperature
        calibrated[~others] = found.logits[~others] * (task.temperature / temperature)
    scores = task.score([calibrated], records)
    float_scores = task.score([found.float_logits], records)
    baseline = task.score([np.eye(calibrated.shape[1])[found.baseline_labels]], records)
    return {
        **scores,
        "folds": len(set(found.folds)),
        **{f"float_{name}": float_scores[name] for name in ("accuracy", "group_accuracy")},
        "forest": {
            name: baseline[name] for name in ("group_accuracy", "accuracy", "macro_f1", "recall", "intervals")
        },
    }
