"""From the times that a file gives its samples to an even sample rate."""

from dataclasses import dataclass, field

import numpy as np

from edgefault.errors import InputError

# Under eight samples a mains cycle there is no waveform: recorders store RMS values at such rates.
WAVEFORM_RATE_HZ = 400.0


@dataclass(frozen=True, eq=False)
class Timing:
    rate_hz: float
    times_s: np.ndarray | None = field(default=None, repr=False)  # from 0; None if evenly spaced
    lowest_rate_hz: float | None = None  # of the waveform, where the rate changes
    waveform: slice = field(default_factory=lambda: slice(None))  # the samples that hold a waveform
    gap_s: tuple[float, float] | None = None  # the first stretch in which samples are absent


def _roundest(value: float, tolerance: float) -> float:
    """The number with the fewest digits that the printed times cannot tell from `value`."""
    spellings = (float(f"{value:.{digits}e}") for digits in range(17))
    return next(number for number in spellings if abs(number - value) <= tolerance * value)


def _distance_from_even(times_s: np.ndarray, step_s: float) -> float:
    line = np.arange(len(times_s), dtype=np.float64)
    line *= step_s
    line -= times_s
    return float(line.max() - line.min())


def _step_before_rounding(times_s: np.ndarray, steps: np.ndarray) -> float | None:
    """Times printed with few digits make many odd steps but stay within one digit of a line.

    Lost rows make few odd steps, and leave the line.
    """
    digit_s = steps.max() - steps.min()
    long = np.count_nonzero(steps > steps.min() + 0.6 * digit_s)
    if min(long, len(steps) - long) < max(4, 0.002 * len(steps)) or 0 < steps.min() < 0.45 * steps.max():
        return None
    centred = np.arange(len(times_s)) - len(steps) / 2
    step_s = float(centred @ (times_s - times_s[0]) / (centred @ centred))
    return step_s if _distance_from_even(times_s, step_s) <= 1.15 * digit_s else None


def timing_of(times_s: np.ndarray, name: str) -> Timing:
    if len(times_s) < 2:
        raise InputError(f"{name}: it holds fewer than two samples. Export the capture again.")
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.diff(times_s)
    shortest = steps.min()
    span_s = float(times_s[-1] - times_s[0])
    if not (shortest >= 0 and 1e-15 < span_s < 1e12):
        sample = int(np.argmin(steps >= 0)) + 2
        raise InputError(
            f"{name}: time is missing or does not advance at sample {sample}. "
            "Keep one capture in a file, in order of time."
        )
    step_s = span_s / len(steps)
    distance_s = _distance_from_even(times_s, step_s)
    even_s = step_s if distance_s < 0.3 * step_s else _step_before_rounding(times_s, steps)
    if even_s:
        return Timing(_roundest(1 / even_s, min(distance_s / span_s, 1e-3) + 1e-7))
    if shortest == 0:
        raise InputError(
            f"{name}: time repeats at sample {int(steps.argmin()) + 2}. "
            "Remove the repeated rows, or export time with more digits."
        )
    return uneven_timing(times_s - times_s[0])


def uneven_timing(times_s: np.ndarray) -> Timing:
    """A recorder that follows the mains, changes its rate, or has lost samples."""
    steps = np.diff(times_s)
    fast_s = float(np.median(steps[steps <= 1.25 * np.percentile(steps, 2)]))
    holds_waveform = steps <= max(1 / WAVEFORM_RATE_HZ, 2 * fast_s)
    # A gap is one long step; a slower rate is a run of them.
    beside = np.maximum(np.r_[steps[1:], 0], np.r_[0, steps[:-1]])
    is_gap = steps > 1.6 * beside
    holds_waveform |= is_gap
    first = int(holds_waveform.argmax())
    last = first + int(np.r_[holds_waveform[first:], False].argmin())
    gaps = np.flatnonzero(is_gap[first:last]) + first
    regular = steps[first:last][~is_gap[first:last]]
    return Timing(
        _roundest(1 / fast_s, 1e-6),
        times_s,
        _roundest(1 / float(np.percentile(regular, 98)), 1e-6) if len(regular) else None,
        slice(first, last + 1),
        (float(times_s[gaps[0]]), float(times_s[gaps[0] + 1])) if len(gaps) else None,
    )
