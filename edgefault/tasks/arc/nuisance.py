"""A normal prototype for an appliance that trips the breaker: no wider than it takes to stop that."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edgefault.errors import InputError
from edgefault.graph import Graph
from edgefault.reference.arc.front import Tracked
from edgefault.reference.arc.score import squared_distances
from edgefault.reference.arc.trip import VOTE_FULL, run_trip
from edgefault.tasks.arc.task import ArcTask

MOST_ACCEPTED = 8  # each costs about 800 instructions a decision
_COVERED_SHARES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 1.0)
_REACHED_SHARE = 0.99
_LARGEST_WEIGHT = 4096
_CALM_VOTE = VOTE_FULL // 3  # the appliance's next run will not be the same as the recorded one


@dataclass(frozen=True)
class Run:
    """A recording through the model."""

    tracked: Tracked
    decisions: np.ndarray

    def highest_vote(self, task: ArcTask, graph: Graph) -> int:
        """With the task's accepted prototypes. Any trip counts as a full vote."""
        scores = task.scorer.scores(self.decisions["score"], self.decisions["embedding"])
        vote, _, cause = run_trip(
            task.trip(graph), task.front, self.tracked, scores, self.decisions["rms_counts"]
        )
        return VOTE_FULL if cause.any() else int(vote.max())


def accepting(task: ArcTask, graph: Graph, runs: list[Run], load: str) -> ArcTask:
    def is_calm(candidate: ArcTask) -> bool:
        return all(run.highest_vote(candidate, graph) <= _CALM_VOTE for run in runs)

    if is_calm(task):
        raise InputError(
            f"{load}: it comes nowhere near a trip, so there is nothing to adapt. Record a trip."
        )
    if len(task.accepted) == MOST_ACCEPTED:
        raise InputError(
            f"The model has room for {MOST_ACCEPTED} appliances. For more, fit it to their "
            "recordings: edgefault fit arc simulated FOLDER --from MODEL."
        )
    decisions = np.concatenate([run.decisions for run in runs])
    voting = decisions["embedding"][decisions["score"] > task.trip(graph).least_score].astype(float)
    for added in _widening(voting, task.arc_spread) if len(voting) else ():
        if is_calm(candidate := replace(task, accepted=[*task.accepted, {"load": load, **added}])):
            return candidate
    raise InputError(
        f"{load}: its heavy pulses trip the parallel-arc counter, whatever the network says. "
        "Check the recording's scale."
    )


def _widening(embeddings: np.ndarray, arcs: dict[str, Any]) -> list[dict[str, Any]]:
    """A ball alone would hold a third of all arcs, so Fisher's discriminant cuts it."""
    centre = np.rint(embeddings.mean(axis=0))
    distances = squared_distances(embeddings, centre[None])
    covariance = arcs["covariance"] + np.cov(embeddings.T, bias=True) + np.eye(len(centre))
    towards_arcs = np.linalg.solve(covariance, arcs["mean"] - centre)
    weights = np.rint(towards_arcs * _LARGEST_WEIGHT / np.abs(towards_arcs).max()).astype(int)
    return [
        {
            "centre": centre.astype(int).tolist(),
            "reach": int(np.quantile(distances, max(share, _REACHED_SHARE))),
            "parting": [*weights.tolist(), -int(np.quantile(embeddings @ weights, share))],
        }
        for share in _COVERED_SHARES
    ]
