"""The paper's scores for each stage and for the cascade, and the calibration of its confidences."""

from typing import Any

import numpy as np

from edgefault.data.examples import Examples
from edgefault.reference.locate.decision import LOCATED, PHASE_MASKS, RANKED, TYPES
from edgefault.tasks.metrics import class_scores

_TEMPERATURES = np.geomspace(0.25, 4, 41)
_CAUGHT_SHARE, _MOST_DOUBTED_SHARE = 0.99, 0.05


def _share(hits: np.ndarray) -> float | None:
    return float(hits.mean()) if len(hits) else None


def score_stages(
    outputs: list[np.ndarray], targets: dict[str, np.ndarray], sections: list[str]
) -> dict[str, Any]:
    """From the network's logits. An event that triggered no meter is called normal, and has no section."""
    types, phases, section_logits, _ = outputs
    called = np.where(targets["triggered"], types.argmax(1), 0)
    masks = PHASE_MASKS[called, (targets["first_phase"] + phases.argmax(1)) % 3]
    ranks = np.argsort(-section_logits.astype(float), axis=1, kind="stable")[:, :RANKED]
    return score_answers(targets, called, masks, np.where(targets["triggered"][:, None], ranks, -1), sections)


def score_answers(
    targets: dict[str, np.ndarray],
    called: np.ndarray,
    masks: np.ndarray,
    ranks: np.ndarray,
    sections: list[str],
) -> dict[str, Any]:
    """`ranks` holds each event's likeliest sections, or -1."""
    truth, section = targets["type"], targets["section"]
    fault, placed, phased = truth > 0, section >= 0, targets["special_phase"] >= 0
    scores = class_scores(truth, called, list(TYPES))
    right = ranks[:, 0] == section
    scores |= {
        "events": len(truth),
        "type_accuracy": scores["accuracy"],
        "phase_accuracy": _share((masks == PHASE_MASKS[truth, targets["special_phase"]])[phased]),
        "section_accuracy": _share(right[placed]),
        "top3_section_accuracy": _share((ranks == section[:, None]).any(1)[placed]),
        "false_trip_rate": _share(called[~fault] > 0),
        "missed_fault_rate": _share(called[fault] == 0),
        "effective_location_rate": _share((right & (called > 0))[placed]),
        "section_by_type": {
            name: _share(right[chosen])
            for index, name in enumerate(TYPES)
            if (chosen := placed & (truth == index)).any()
        },
    }
    if placed.any():
        second = class_scores(section[placed], ranks[placed, 0] % (len(sections) + 1), [*sections, "none"])
        scores |= {
            f"section_{name}": second[name] for name in ("macro_f1", "macro_precision", "macro_recall")
        }
    return scores


def score_verdicts(named: np.ndarray, section: np.ndarray) -> dict[str, Any]:
    """`named` is the section that was given as the answer, or -1."""
    named, section = named[section >= 0], section[section >= 0]
    return {
        "section_named_rate": _share(named >= 0),
        "wrong_section_rate": _share((named >= 0) & (named != section)),
    }


def named_sections(decisions: np.ndarray, triggered: np.ndarray) -> np.ndarray:
    return np.where(
        triggered & (decisions["verdict"] == LOCATED), decisions["sections"][:, 0].astype(int), -1
    )


def calibrate(outputs: list[np.ndarray], validation: Examples) -> dict[str, float]:
    """The temperatures that make the confidences likeliest, and the least fit that is trusted."""
    targets = validation.targets
    return {
        "type_temperature": _temperature(outputs[0], targets["type"]),
        "section_temperature": _temperature(outputs[2], targets["section"]),
        "least_fit": _least_fit(outputs[3][targets["fits"] == 1], outputs[3][targets["fits"] == 0]),
    }


def _least_fit(sound: np.ndarray, mistaken: np.ndarray) -> float:
    """High enough to catch nearly every mistake, unless that would cast doubt on too many sound records."""
    if not (len(sound) and len(mistaken)):
        return 0.0
    least = min(np.quantile(mistaken, _CAUGHT_SHARE), np.quantile(sound, _MOST_DOUBTED_SHARE))
    return max(round(float(least), 3), 0.0)


def _temperature(logits: np.ndarray, truth: np.ndarray) -> float:
    logits, truth = logits[truth >= 0], truth[truth >= 0]
    if not len(truth):
        return float(_TEMPERATURES[-1])
    below = logits - logits.max(1, keepdims=True)
    costs = [
        np.mean(
            np.log(np.exp(below / temperature).sum(1)) - below[np.arange(len(truth)), truth] / temperature
        )
        for temperature in _TEMPERATURES
    ]
    return round(float(_TEMPERATURES[np.argmin(costs)]), 3)
