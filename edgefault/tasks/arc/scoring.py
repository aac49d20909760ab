"""Scores over windows."""

from typing import Any

import numpy as np

from edgefault.tasks.metrics import class_scores

CLASSES = ["normal", "arc"]
SETS = ("steady", "hard", "recorded")


def window_targets(
    is_arc: np.ndarray, load: str, test_set: str, others: tuple[str, ...] = ()
) -> dict[str, np.ndarray]:
    return {
        "label": is_arc.astype(np.int32),
        "load": np.full(len(is_arc), load, object),
        "others": np.full(len(is_arc), "+".join(others), object),
        "set": np.full(len(is_arc), test_set, object),
    }


def score_windows(flagged: np.ndarray, targets: dict[str, np.ndarray]) -> dict[str, Any]:
    is_arc = targets["label"] == 1

    def share_per_load(chosen: np.ndarray) -> dict[str, float]:
        loads = targets["load"]
        return {load: float(flagged[chosen & (loads == load)].mean()) for load in sorted(set(loads[chosen]))}

    sets = {name: targets["set"] == name for name in SETS}
    return {
        **class_scores(targets["label"], flagged.astype(int), CLASSES),
        **{
            f"{name}_accuracy": float((flagged == is_arc)[rows].mean())
            for name, rows in sets.items()
            if rows.any()
        },
        "windows": len(flagged),
        "flagged_windows": share_per_load(~is_arc),
        "detected_windows": share_per_load(is_arc),
    }
