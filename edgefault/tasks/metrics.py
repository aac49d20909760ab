"""Scores that the tasks share."""

from typing import Any

import numpy as np


def class_scores(truth: np.ndarray, predicted: np.ndarray, classes: list[str]) -> dict[str, Any]:
    """From class indices. The confusion matrix has a row for each true class."""
    from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

    confusion = confusion_matrix(truth, predicted, labels=range(len(classes)))
    present = np.flatnonzero(confusion.sum(axis=1))
    precision, recall, f1, _ = precision_recall_fscore_support(
        truth, predicted, labels=present, average="macro", zero_division=0
    )
    return {
        "accuracy": float(np.mean(truth == predicted)),
        "macro_f1": float(f1),
        "macro_precision": float(precision),
        "macro_recall": float(recall),
        "recall": {
            classes[index]: float(confusion[index, index] / confusion[index].sum()) for index in present
        },
        "classes": classes,
        "confusion": confusion.tolist(),
    }
