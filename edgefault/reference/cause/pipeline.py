"""From records to decisions. Twin of `core/cause/cause.c`."""

from dataclasses import dataclass

import numpy as np

from edgefault.graph import Graph
from edgefault.reference import dsp
from edgefault.reference.cause.maps import Front
from edgefault.reference.cause.window import RECORD_FRAMES, Window, window_of
from edgefault.reference.network import run_network

MOST_CLASSES = 20
CERTAIN = 1000
DECISION = np.dtype(
    [
        ("input_hash", "<u4"),
        ("onset_frame", "<u2"),
        ("period", "<u2"),
        ("confidence", "<u2"),
        ("label", "u1"),
        ("uncertain", "u1"),
        ("logits", "i1", (MOST_CLASSES,)),
    ]
)


@dataclass(frozen=True)
class Calibration:
    temperature: float
    least_confidence: float

    def odds(self, graph: Graph) -> np.ndarray:
        """Of a class against the likeliest, by how many int8 steps its logit is lower."""
        steps = np.arange(256) * graph.outputs[0].scale / self.temperature
        return np.round(65535 * np.exp(-steps)).astype(np.int64)

    @property
    def least(self) -> int:
        return round(self.least_confidence * CERTAIN)


def windows_of(signal: np.ndarray) -> list[Window]:
    """A signal is records, one after another."""
    ends = range(RECORD_FRAMES, len(signal) + 1, RECORD_FRAMES)
    return [window_of(signal[end - RECORD_FRAMES : end]) for end in ends]


def maps_of(front: Front, windows: list[Window]) -> np.ndarray:
    return np.array([front.map_of(window) for window in windows], np.int8).reshape(-1, *front.shape)


def confidences(calibration: Calibration, graph: Graph, logits: np.ndarray) -> np.ndarray:
    """Each class's share of CERTAIN."""
    odds = calibration.odds(graph)[logits.max(1, keepdims=True).astype(np.int64) - logits]
    return odds * CERTAIN // odds.sum(1, keepdims=True)


def decide(front: Front, calibration: Calibration, graph: Graph, signal: np.ndarray) -> np.ndarray:
    windows = windows_of(signal)
    decisions = np.zeros(len(windows), DECISION)
    if not windows:
        return decisions
    maps = maps_of(front, windows)
    logits = run_network(graph, [maps])[0]
    decisions["input_hash"] = dsp.hash_rows([maps])
    decisions["onset_frame"] = [window.onset_frame for window in windows]
    decisions["period"] = [window.step >> 1 for window in windows]
    decisions["confidence"] = confidences(calibration, graph, logits).max(1)
    decisions["label"] = logits.argmax(1)
    decisions["uncertain"] = decisions["confidence"] < calibration.least
    decisions["logits"][:, : logits.shape[1]] = logits
    return decisions
