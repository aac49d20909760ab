"""From ADC samples to decisions. Twin of `core/arc/arc.c`."""

import numpy as np

from edgefault.graph import Graph
from edgefault.reference import dsp
from edgefault.reference.arc.front import Front, track
from edgefault.reference.arc.inputs import make_inputs
from edgefault.reference.arc.score import BRANCHES, POINTS, Scorer
from edgefault.reference.arc.trip import Trip, run_trip
from edgefault.reference.network import run_network

DECISION = np.dtype(
    [
        ("input_hash", "<u4"),
        ("rms_counts", "<u2"),
        ("period", "<u2"),
        ("vote", "<u2"),
        ("score", "<i2"),
        ("flagged", "u1"),
        ("parallel", "u1"),
        ("off_mains", "u1"),
        ("cause", "u1"),
        ("embedding", "i1", (BRANCHES * POINTS,)),
    ]
)
_DECISIONS_AT_ONCE = 256  # keeps the working arrays in cache


def judge(scorer: Scorer, graph: Graph, inputs: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each window's score and its embeddings."""
    logits, *branches = run_network(graph, inputs)
    embeddings = np.concatenate(branches, axis=1)
    return scorer.scores(logits[:, 1].astype(int) - logits[:, 0], embeddings), embeddings


def decide(front: Front, scorer: Scorer, trip: Trip, graph: Graph, samples: np.ndarray) -> np.ndarray:
    tracked = track(front, samples)
    decisions = np.zeros(len(tracked.blocks), DECISION)
    for start in range(0, len(decisions), _DECISIONS_AT_ONCE):
        chosen = slice(start, start + _DECISIONS_AT_ONCE)
        inputs, decisions["rms_counts"][chosen] = make_inputs(front, tracked, chosen)
        decisions["input_hash"][chosen] = dsp.hash_rows(inputs)
        decisions["score"][chosen], decisions["embedding"][chosen] = judge(scorer, graph, inputs)
    decisions["flagged"] = decisions["score"] > 0
    decisions["period"], decisions["off_mains"] = tracked.period, tracked.off_mains
    decisions["vote"], decisions["parallel"], decisions["cause"] = run_trip(
        trip, front, tracked, decisions["score"], decisions["rms_counts"]
    )
    return decisions
