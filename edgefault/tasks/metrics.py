"""Scores that the tasks share."""

from typing import Any

import numpy as np


def class_scores(truth: np.ndarray, predicted: np.ndarray, classes: list[str]) -> dict[str, Any]:
    """From class indices. The confusion matrix has a row for each true class."""
    from sklearn.metrics import confusion_matrix, f1_score

    confusion = confusion_matrix(truth, predicted, labels=range(len(classes)))
    present = np.flatnonzero(confusion.sum(axis=1))
    return {
        "accuracy": float(np.mean(truth == predicted)),
        "macro_f1": float(f1_score(truth, predicted, labels=present, average="macro", zero_division=0)),
        "recall": {
            classes[index]: float(confusion[index, index] / confusion[index].sum()) for index in present
        },
        "classes": classes,
        "confusion": confusion.tolist(),
    }
