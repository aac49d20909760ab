"""Labels that hold for part of a recording, and finding them from the voltage across the arc."""

from typing import NamedTuple

import numpy as np

from edgefault.data.recording import Recording
from edgefault.errors import InputError

ARC, NORMAL = "arc", "normal"
# Closed contacts drop under a volt, an arc at least its electrode fall of about 12 V, an open gap the mains.
_ARC_V, _OPEN_V = 7.0, 80.0
_WINDOW_S = 0.01
# An arc that misses a few half cycles is still one arc.
_PAUSE_WINDOWS = 5


class Interval(NamedTuple):
    """Seconds from the first sample."""

    start_s: float
    end_s: float
    label: str


def _runs(flags: np.ndarray) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(np.r_[False, flags, False])).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def intervals_from_arc_voltage(recording: Recording) -> tuple[Interval, ...]:
    """Arcing and closed-contact stretches. Where the gap stands open there is no interval."""
    window = max(round(_WINDOW_S * recording.rate_hz), 1)
    levels, firsts, lasts, samples = [], [], [], 0
    for block in recording.blocks("arc_voltage", window * 100, need_scale=False):
        samples += len(block)
        volts = abs(np.pad(block, (0, -len(block) % window), mode="symmetric")).reshape(-1, window)
        levels.append(np.percentile(volts, 60, axis=1))
        firsts.append((volts > _ARC_V).argmax(axis=1))
        lasts.append(window - (volts[:, ::-1] > _ARC_V).argmax(axis=1))
        # A window with no sample over the threshold must not move an edge.
        quiet = volts.max(axis=1) <= _ARC_V
        firsts[-1][quiet], lasts[-1][quiet] = window, 0
    level_v, first, last = map(np.concatenate, (levels, firsts, lasts))
    arcing = (level_v > _ARC_V) & (level_v < _OPEN_V)
    closed = level_v <= _ARC_V
    if not arcing.any() and (not closed.any() or _steps_up(level_v)):
        raise InputError(
            f"{recording.name}: its arc voltage reaches {level_v.max():.3g}, which is not an arc's "
            f"{_ARC_V:g} to {_OPEN_V:g} V. Give the probe's volts_per_count, or arc_start_s, in labels.csv."
        )
    for start, stop in _runs(~arcing):
        if start > 0 and stop < len(arcing) and stop - start <= _PAUSE_WINDOWS:
            arcing[start:stop], closed[start:stop] = True, False
    # Each edge moves from the window's border to the first or last sample of the arc.
    edges = np.minimum(np.arange(len(arcing) + 1) * window, samples)
    for start, stop in _runs(arcing):
        if start > 0:
            at = start - 1 if closed[start - 1] and first[start - 1] < window else start
            edges[start] = at * window + first[at]
        if stop < len(arcing):
            at = stop if closed[stop] and last[stop] > 0 else stop - 1
            edges[stop] = min(at * window + last[at], samples)
    return tuple(
        sorted(
            Interval(float(edges[start] / recording.rate_hz), float(edges[stop] / recording.rate_hz), label)
            for label, flags in ((ARC, arcing), (NORMAL, closed))
            for start, stop in _runs(flags)
            if edges[stop] > edges[start]
        )
    )


def _steps_up(level_v: np.ndarray) -> bool:
    """Whether the voltage changes as it does when an arc strikes, as one read through a probe would."""
    return bool(np.percentile(level_v, 95) > max(10 * np.percentile(level_v, 5), 0.01))
