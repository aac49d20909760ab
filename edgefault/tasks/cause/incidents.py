"""Which records are one incident, seen twice. Were they split between folds, the score would flatter."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from edgefault.data import Labelled
from edgefault.reference.disturbance import CYCLE_FRAMES
from edgefault.tasks.cause.records import Cut

_ALIKE = 0.98
_COMPARED_FRAMES = 16 * CYCLE_FRAMES
_MOST_LAG = 8
_SAME_INCIDENT_S = 60


def group_numbers(items: Sequence[Labelled], cuts: Sequence[Cut]) -> np.ndarray:
    """The user's groups hold. A record without one joins those that look like it or came within a minute."""
    given = np.array([item.group_given for item in items])
    names = np.unique([item.group for item in items], return_inverse=True)[1]
    linked = names[:, None] == names
    if not given.all():
        free = ~(given[:, None] & given)
        linked |= free & ((likeness(cuts) > _ALIKE) | _are_close_in_time(items))
    return connected_components(linked, directed=False)[1]


def likeness(cuts: Sequence[Cut]) -> np.ndarray:
    """How well the currents' changes from cycle to cycle correlate, at either polarity.

    Records are laid side by side twice: from their starts, and from their first large change. The changes are
    squared, keeping their signs, so that noise counts for little.
    """
    from_start, from_event = (np.zeros((len(cuts), _COMPARED_FRAMES, 3), np.float32) for _ in range(2))
    for row, cut in enumerate(cuts):
        currents = cut.whole[:, 3:].astype(np.float32)
        changes = currents[CYCLE_FRAMES:] - currents[:-CYCLE_FRAMES]
        changes = changes * np.abs(changes) / 2**30
        size = np.abs(changes).max(axis=1)
        event = max(int(np.argmax(size >= size.max() / 2)) - CYCLE_FRAMES // 2, 0)
        for rows, part in ((from_start, changes), (from_event, changes[event:][: 5 * CYCLE_FRAMES])):
            rows[row, : len(part)] = part[:_COMPARED_FRAMES]
    best = np.zeros((len(cuts), len(cuts)), np.float32)
    for rows, lags in ((from_start, 1), (from_event[:, : 6 * CYCLE_FRAMES], _MOST_LAG + 1)):
        flat = rows.reshape(len(cuts), -1)
        flat = flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-12)
        for lag in range(lags):
            np.maximum(best, np.abs(flat @ np.roll(flat, 3 * lag, axis=1).T), out=best)
    return np.maximum(best, best.T)


def _are_close_in_time(items: Sequence[Labelled]) -> np.ndarray:
    times = [item.recording.start_time for item in items]
    seconds = np.array([time.timestamp() if time and time.year > 1971 else np.nan for time in times])
    close = np.abs(seconds[:, None] - seconds) <= _SAME_INCIDENT_S
    # A time that most records share is a clock that was never set, or the time of their export.
    usable = close.sum(axis=1) <= len(items) / 2
    return close & usable & usable[:, None]
