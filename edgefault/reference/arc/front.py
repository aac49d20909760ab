"""The arc front end's running part. Twin of `core/arc/arc_front.c`, on a whole signal at once."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from edgefault.data.adc import Adc
from edgefault.reference import dsp
from edgefault.reference.arc.cycle import CYCLE_POINTS, NOMINAL_PERIOD, PERIOD_PER_RADIAN, fundamental
from edgefault.reference.arc.memory import MEMORY_MARGIN, remember

RAW_POINTS = 1000
PERIOD_RANGE = NOMINAL_PERIOD // 40  # ±2.5%, to hold ±2% with the estimate's own error
PERIODS_KEPT = 31
OFF_MAINS_COTANGENT = 4  # a turn of 14° a cycle: 3.9% off
TRACKED_POWER = (8 << dsp.INTERPOLATED_BITS) ** 2
_FASTEST_RING_HZ = 12_500


@dataclass(frozen=True)
class Front:
    """What fixes the front end's arithmetic."""

    rate_hz: int
    mains_hz: int
    full_scale_a: float
    raw_window: bool
    """The paper's window of 1,000 raw samples, in place of two cycles and their change."""

    @property
    def adc(self) -> Adc:
        return Adc(self.rate_hz, self.full_scale_a)

    def counts(self, amperes: float) -> int:
        return round(amperes / self.adc.step_a)

    @property
    def window_samples(self) -> int:
        return RAW_POINTS if self.raw_window else 2 * self.rate_hz // self.mains_hz

    @property
    def decimation(self) -> int:
        return 1 if self.raw_window else math.ceil(self.rate_hz / _FASTEST_RING_HZ)

    @property
    def roughness_lag(self) -> int:
        """Puts the band just above the decimated signal's, at about 10 kHz: there a strike stands out most
        from sensor noise and converter ripple."""
        return max(self.decimation // 2, 1)

    @property
    def cycle_blocks(self) -> float:
        return self.rate_hz / self.decimation / self.mains_hz

    @property
    def ring(self) -> int:
        needed = max(math.ceil(3.1 * self.cycle_blocks), RAW_POINTS + 1 if self.raw_window else 0)
        return 1 << needed.bit_length()

    @property
    def grid_step(self) -> int:
        return round(self.cycle_blocks / CYCLE_POINTS * (1 << dsp.POSITION_BITS))

    @property
    def first_decision(self) -> int:
        """In half cycles from the start."""
        return max(4, math.ceil(2 * (RAW_POINTS + 1) / self.cycle_blocks) if self.raw_window else 0)

    @property
    def heavy_counts(self) -> int:
        """Under the 78 A peak of a 75 A fault behind a 45 V arc at 120 V, and within a small sensor."""
        return min(self.counts(64), 30_000)

    @property
    def quiet_counts(self) -> int:
        return self.heavy_counts // 4

    @property
    def shoulder_blocks(self) -> int:
        """No heavy sine is quiet for this long: it passes that band in under a twelfth of a cycle."""
        return math.ceil(self.cycle_blocks / 8)

    @property
    def off_mains_power(self) -> int:
        return (self.counts(0.5) << dsp.INTERPOLATED_BITS) ** 2

    def decision_end(self, index: np.ndarray | int) -> np.ndarray:
        """How many samples have been fed at a decision."""
        return (np.asarray(index, np.int64) + self.first_decision) * self.rate_hz // (2 * self.mains_hz)

    def decision_ends(self, samples: int) -> np.ndarray:
        ends = self.decision_end(np.arange((samples + 1) * 2 * self.mains_hz // self.rate_hz))
        return ends[ends <= samples]


@dataclass(frozen=True)
class Tracked:
    """The decimated signal, and the front end's state at each decision."""

    level: np.ndarray
    roughness: np.ndarray
    blocks: np.ndarray
    period: np.ndarray
    periods_held: np.ndarray
    off_mains: np.ndarray
    usual_shapes: np.ndarray
    phases: np.ndarray


def track(front: Front, samples: np.ndarray) -> Tracked:
    samples = samples.astype(np.int32)
    level = _decimate(samples, front.decimation)
    roughness = _decimate(np.abs(_band_pass(samples, front.roughness_lag)), front.decimation)
    blocks = front.decision_ends(len(samples)) // front.decimation
    period, periods_held, off_mains = _track_period(front, level, blocks)
    memory = remember(resample(front, level, blocks, period, MEMORY_MARGIN + CYCLE_POINTS))
    return Tracked(level, np.minimum(roughness, 32767), blocks, period, periods_held, off_mains, *memory)


def resample(
    front: Front, ring: np.ndarray, blocks: np.ndarray, period: np.ndarray, points: int
) -> np.ndarray:
    step = (front.grid_step * period // NOMINAL_PERIOD)[:, None]
    positions = (blocks[:, None] - 2 << dsp.POSITION_BITS) - step * np.arange(points)[::-1]
    cycles_early = np.maximum(-((positions - (1 << dsp.POSITION_BITS)) // (CYCLE_POINTS * step)), 0)
    return dsp.cubic(ring, positions + cycles_early * CYCLE_POINTS * step)


def count_pulses(front: Front, tracked: Tracked) -> tuple[np.ndarray, np.ndarray]:
    """Heavy pulses before each decision, and those that followed a shoulder and a reversal."""
    size = np.abs(tracked.level)
    at = np.flatnonzero(size >= front.heavy_counts)
    quiet = np.diff(np.cumsum(size < front.quiet_counts)[at], prepend=0)
    reversal = np.diff(np.sign(tracked.level[at]), prepend=0) != 0

    def per_decision(is_pulse: np.ndarray) -> np.ndarray:
        return np.diff(np.searchsorted(at[is_pulse], tracked.blocks), prepend=0)

    return per_decision(reversal | (quiet > 0)), per_decision(reversal & (quiet >= front.shoulder_blocks))


def _band_pass(samples: np.ndarray, lag: int) -> np.ndarray:
    """The second difference of sums of `lag` samples."""
    values = np.cumsum(np.concatenate([np.repeat(samples[:1], 3 * lag), samples]), dtype=np.int32)
    for _ in range(3):
        values = values[lag:] - values[:-lag]
    return values


def _decimate(samples: np.ndarray, factor: int) -> np.ndarray:
    padded = np.concatenate([np.repeat(samples[:1], factor), samples[: len(samples) // factor * factor]])
    weights = np.stack([np.arange(factor), factor - np.arange(factor)], axis=1)
    rising, falling = (padded.reshape(-1, factor) @ weights.astype(float)).astype(np.int64).T
    return dsp.divide(rising[:-1] + falling[1:], factor * factor)


def _track_period(front: Front, level: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    grid = resample(front, level, blocks, np.full(len(blocks), NOMINAL_PERIOD), 2 * CYCLE_POINTS)
    phasors = fundamental(grid.reshape(-1, 2, CYCLE_POINTS))
    periods: deque[int] = deque(maxlen=PERIODS_KEPT)
    period, off_mains, states = NOMINAL_PERIOD, 0, []
    for (old_re, old_im), (new_re, new_im) in phasors.tolist():
        along, across = old_re * new_re + old_im * new_im, old_re * new_im - old_im * new_re
        weaker, stronger = sorted((old_re**2 + old_im**2, new_re**2 + new_im**2))
        if abs(across) * OFF_MAINS_COTANGENT <= along:
            if weaker >= TRACKED_POWER and 4 * stronger <= 5 * weaker:
                cut = max(along.bit_length() - 15, 0)
                error = int((across >> cut) * PERIOD_PER_RADIAN / (along >> cut))
                periods.append(NOMINAL_PERIOD - min(max(error, -PERIOD_RANGE), PERIOD_RANGE))
                period, off_mains = sorted(periods)[len(periods) // 2], 0
        elif weaker >= front.off_mains_power and stronger <= 4 * weaker:
            direction = -1 if across < 0 else 1
            off_mains = direction * min(max(off_mains * direction + 1, 1), 255)
        states.append((period, len(periods), abs(off_mains)))
    return np.array(states, np.int64).reshape(-1, 3).T
