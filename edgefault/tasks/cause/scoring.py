"""Scores that count incidents, not records, and say how sure they are."""

from typing import Any

import numpy as np

from edgefault.tasks.metrics import class_scores

_Z = 1.959964  # of a 95% interval
_RESAMPLINGS = 1000
_CONFIDENCE_BINS = 10
_TEMPERATURES = np.geomspace(0.25, 16, 97)


def label_scores(
    labels: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: tuple[str, ...]
) -> dict[str, Any]:
    """`accuracy` is per record; `group_accuracy` is the mean of each group's own. Intervals are 95%."""
    scores = class_scores(labels, predicted, list(classes))
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    per_group = float(np.mean(np.bincount(group, labels == predicted) / sizes))
    intervals = {
        # Records of one group err together, so unequal groups are worth fewer trials (Kish).
        "accuracy": _wilson(scores["accuracy"], sizes.sum() ** 2 / (sizes**2).sum()),
        "group_accuracy": _wilson(per_group, len(sizes)),
        "macro_f1": _f1_interval(labels, predicted, group, len(classes)),
    }
    counts = {"records": len(labels), "groups": len(sizes)}
    return {"group_accuracy": per_group, **scores, "intervals": intervals, **counts}


def confidence_scores(
    logits: np.ndarray, labels: np.ndarray, groups: np.ndarray, least_confidence: float
) -> dict[str, Any]:
    """Each group counts once. `logits` are calibrated."""
    weights = _group_weights(groups)
    confidence, right = np.exp(_log_softmax(logits).max(axis=1)), logits.argmax(axis=1) == labels
    bins = (confidence * _CONFIDENCE_BINS).astype(int).clip(max=_CONFIDENCE_BINS - 1)
    sure = confidence >= least_confidence
    return {
        "calibration_error": float(np.abs(np.bincount(bins, weights * (right - confidence))).sum()),
        "uncertain_share": float(weights[~sure].sum()),
        "answered_accuracy": float(np.average(right[sure], weights=weights[sure])) if sure.any() else None,
    }


def best_temperature(logits: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> float:
    """The likeliest, with one group's worth of doubt: else a few right answers would make it certain."""
    doubt = 1 / (len(set(groups)) + 1)
    wanted = np.eye(logits.shape[1])[labels] * (1 - doubt) + doubt / logits.shape[1]
    weights = _group_weights(groups)
    losses = [-weights @ (wanted * _log_softmax(logits / t)).sum(axis=1) for t in _TEMPERATURES]
    return round(float(_TEMPERATURES[np.argmin(losses)]), 3)


def _group_weights(groups: np.ndarray) -> np.ndarray:
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return 1 / sizes[group] / len(sizes)


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def _wilson(share: float, trials: float) -> list[float]:
    centre = (share * trials + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * np.sqrt(share * (1 - share) * trials + _Z**2 / 4) / (trials + _Z**2)
    return [max(float(centre - half), 0.0), min(float(centre + half), 1.0)]


def _f1_interval(labels: np.ndarray, predicted: np.ndarray, group: np.ndarray, classes: int) -> list[float]:
    """By resampling whole groups."""
    groups, one_hot = group.max() + 1, np.eye(classes)
    counts = np.zeros((groups, 3, classes))
    np.add.at(
        counts,
        group,
        np.stack([one_hot[labels] * one_hot[predicted], one_hot[labels], one_hot[predicted]], 1),
    )
    drawn = np.random.default_rng(0).multinomial(groups, np.full(groups, 1 / groups), _RESAMPLINGS)
    hits, true, called = np.tensordot(drawn, counts, 1).transpose(1, 0, 2)
    f1 = (2 * hits / np.maximum(true + called, 1)).sum(axis=1) / (true > 0).sum(axis=1)
    return np.quantile(f1, [0.025, 0.975]).tolist()
