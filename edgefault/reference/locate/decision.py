"""The cascade: a type first and, for a fault, ranked sections. Twin of `core/locate/locate.c`."""

from dataclasses import dataclass

import numpy as np

TYPES = ("normal", "line_to_ground", "line_to_line", "open_conductor", "two_phase_to_ground", "three_phase")
PHASE_MASKS = np.array([[0, 0, 0], [1, 2, 4], [6, 5, 3], [1, 2, 4], [6, 5, 3], [7, 7, 7]])
"""By type and by the phase that differs from the other two. Bit 0 is phase a."""
RANKED = 3
NO_SECTION = 255
CERTAIN = 10_000
SURE_ENOUGH = 9_000

# What a decision says of the section.
NOT_A_FAULT = 0
LOCATED = 1
UNCERTAIN = 2
MISFIT = 3
METER_MISSING = 4
NO_HEALTHY_CYCLE = 5

DECISION = np.dtype(
    [
        ("input_hash", "<u4"),
        ("confidence", "<u2"),
        ("section_confidences", "<u2", (RANKED,)),
        ("onset_frame", "<u2"),
        ("sections", "u1", (RANKED,)),
        ("type", "u1"),
        ("phases", "u1"),
        ("verdict", "u1"),
        ("lead_meter", "u1"),
        ("cleared", "u1"),
        ("clipped", "u1"),
        ("fit", "i1"),
    ]
)


@dataclass(frozen=True)
class Calibration:
    """Each table is the weight of a logit by how many int8 steps it lies below the largest."""

    type_weights: np.ndarray
    section_weights: np.ndarray
    least_fit: int


def weight_table(logit_step: float) -> np.ndarray:
    return np.round(65535 * np.exp(-logit_step * np.arange(256))).astype(np.int64)


def faulted_phases(type_index: int, special_phase: int) -> str:
    return phase_names(PHASE_MASKS[type_index, special_phase])


def phase_names(mask: int) -> str:
    return "".join(name for bit, name in enumerate("ABC") if mask >> bit & 1)


def _confidences(logits: np.ndarray, table: np.ndarray) -> np.ndarray:
    weights = table[logits.max(1, keepdims=True).astype(int) - logits]
    return weights * CERTAIN // weights.sum(1, keepdims=True)


def cascade(
    calibration: Calibration,
    outputs: list[np.ndarray],
    first_phase: np.ndarray,
    complete: np.ndarray,
    healthy_before: np.ndarray,
) -> np.ndarray:
    """Decisions from the network's int8 outputs; the fields that the front end fills are left zero."""
    types, phases, sections, fit = outputs
    decisions = np.zeros(len(types), DECISION)
    decisions["type"] = types.argmax(1)
    decisions["confidence"] = _confidences(types, calibration.type_weights).max(1)
    decisions["phases"] = PHASE_MASKS[decisions["type"], (first_phase + phases.argmax(1)) % 3]
    decisions["fit"] = fit[:, 0]
    confidences = _confidences(sections, calibration.section_weights)
    sure = np.minimum(confidences.max(1), decisions["confidence"]) >= SURE_ENOUGH
    decisions["verdict"] = np.select(
        [decisions["type"] == 0, ~complete, ~healthy_before, fit[:, 0] < calibration.least_fit, ~sure],
        [NOT_A_FAULT, METER_MISSING, NO_HEALTHY_CYCLE, MISFIT, UNCERTAIN],
        LOCATED,
    )
    ranks = np.argsort(-sections.astype(int), axis=1, kind="stable")[:, :RANKED]
    ranked = np.isin(decisions["verdict"], (LOCATED, UNCERTAIN, MISFIT))
    decisions["sections"] = NO_SECTION
    decisions["sections"][ranked, : ranks.shape[1]] = ranks[ranked]
    decisions["section_confidences"][ranked, : ranks.shape[1]] = np.take_along_axis(confidences, ranks, 1)[
        ranked
    ]
    return decisions
