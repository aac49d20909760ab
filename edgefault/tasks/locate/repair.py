"""Recordings from a failing sensor or link: stray pulses and dropped samples are bridged before all else.

This runs on the host, at the recording's own rate, since resampling would smear each bad sample over its
neighbours. A fault has spikes and zeros of its own, so a channel is touched only if its first cycles, which
mostly come before the event, are damaged too.
"""

import numpy as np
from scipy import ndimage

_JUDGED_CYCLES = 4
_LEAST_DAMAGED_SHARE = 0.004
_LONGEST_GAP_CYCLES = 1 / 6
_LEAST_CYCLE_SAMPLES = 48  # with fewer, a gap is too much of a cycle to bridge with a line
_HOLE_STEPS = 8  # of the recorder's converter, so that its rounding makes none
_PULSE_SHARE, _PULSE_MEDIANS = 0.35, 8  # of the signal's peak; of the noise, where 8 is over five sigma


def repaired(signal: np.ndarray, cycle_samples: float) -> np.ndarray:
    """The very same array, if it is sound."""
    cycle = round(cycle_samples)
    if cycle < _LEAST_CYCLE_SAMPLES or not _is_damaged(signal[: _JUDGED_CYCLES * cycle], cycle):
        return signal
    # A lost sample is a zero, and near a crossing it does not stand out.
    kept = signal != 0
    kept |= ~ndimage.binary_closing(kept, np.ones(_gap_samples(cycle)), border_value=1)
    return _bridged(signal, kept & ~_pulses(_bridged(signal, kept), cycle))


def _is_damaged(start: np.ndarray, cycle: int) -> bool:
    step = abs(start[start != 0]).min(initial=np.inf)
    holes = (start[1:-1] == 0) & (abs(start[:-2] + start[2:]) > 2 * _HOLE_STEPS * step)
    return bool(max(holes.mean(), _pulses(start, cycle).mean()) >= _LEAST_DAMAGED_SHARE)


def _gap_samples(cycle: int) -> int:
    return round(cycle * _LONGEST_GAP_CYCLES) | 1


def _pulses(signal: np.ndarray, cycle: int) -> np.ndarray:
    course = ndimage.median_filter(signal, _gap_samples(cycle), mode="mirror")
    away = abs(signal - course)
    peak = ndimage.maximum_filter1d(abs(course), cycle)
    steps = abs(np.diff(signal))
    rounding = steps[steps > 0].min(initial=np.inf) / 2
    noise = max(np.median(steps) / 2**0.5, rounding)
    return away > np.maximum(_PULSE_SHARE * peak, _PULSE_MEDIANS * noise)


def _bridged(signal: np.ndarray, kept: np.ndarray) -> np.ndarray:
    places = np.arange(len(signal))
    return np.interp(places, places[kept], signal[kept]).astype(signal.dtype) if kept.any() else signal
