"""A random forest on hand-made features: what the network has to beat."""

import numpy as np

from edgefault.reference.cause.window import CYCLE_POINTS, CYCLES, CYCLES_BEFORE, Window

_TREES = 200


def features(window: Window, *, month: bool, hour: bool) -> np.ndarray:
    """Cycle by cycle: levels, residuals, changes and spikes. Like the map, they know no phase or polarity."""
    cycles = window.grid.reshape(CYCLES, CYCLE_POINTS, 2, 3) / 1024
    levels, residuals = cycles.std(axis=1), cycles.sum(axis=3).std(axis=1)
    changes = np.abs(np.diff(cycles, axis=0)).max(axis=(1, 3))
    spikes = np.abs(np.diff(cycles, 2, axis=1)).max(axis=(1, 3))
    series = [
        part[CYCLES_BEFORE - CYCLES :]
        for part in (levels.max(axis=2), levels.min(axis=2), residuals, changes, spikes)
    ]
    endings = [part[-2:].mean(axis=0) / (part.max(axis=0) + 1e-3) for part in series]
    active_cycles = [(part > part.max(axis=0) / 3).sum(axis=0) for part in series[2:]]
    time = [window.month * month, window.hour * hour if window.month else -1]
    return np.concatenate([*map(np.ravel, series), *endings, *active_cycles, time])


def forest_labels(
    known: np.ndarray, labels: np.ndarray, weights: np.ndarray, unknown: np.ndarray, seed: int
) -> np.ndarray:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(_TREES, random_state=seed).fit(known, labels, weights).predict(unknown)
