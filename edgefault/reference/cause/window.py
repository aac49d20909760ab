"""From a record to ten aligned, normalised cycles. Twin of `core/cause/cause_window.c`.

A record is a stamp frame (the month, 1 to 12 or 0 if unknown, then the hour), the shared trigger's
PRE_TRIGGER_FRAMES, and the frames after it.
"""

from dataclasses import dataclass

import numpy as np

from edgefault.reference import disturbance, dsp

CYCLE_POINTS = 82
CYCLES_BEFORE = 3
CYCLES = 10
POINTS = CYCLES * CYCLE_POINTS
WAVE_FRAMES = 1600
"""Seven cycles after the latest onset, on mains 3% slow, in whole trigger blocks."""
RECORD_FRAMES = 1 + WAVE_FRAMES
ONSET_POINTS = 32
HEALTHY_LEVEL = 652
"""The mean magnitude of a healthy phase once normalised: a sine of peak 1024."""
MOST_VOLTAGE = 4095
MOST_CURRENT = 131071


@dataclass(frozen=True)
class Window:
    grid: np.ndarray
    """Shape (POINTS, channel)."""
    onset_frame: int
    step: int
    month: int
    hour: int


def window_of(record: np.ndarray) -> Window:
    (month, hour), waves = record[0, :2].tolist(), record[1:]
    step = disturbance.tracked_step(waves)
    coarse = disturbance.resample(waves, step, ONSET_POINTS, 6 * ONSET_POINTS)
    onset = disturbance.find_onset(disturbance.superimpose(coarse, ONSET_POINTS)[1], ONSET_POINTS)
    period = step * disturbance.CYCLE_FRAMES
    first = (onset - CYCLES_BEFORE * ONSET_POINTS) * (period // ONSET_POINTS)
    positions = first + np.arange(POINTS) * (period // CYCLE_POINTS)
    grid = np.stack([dsp.cubic(channel, positions) for channel in waves.T.astype(np.int64)], -1)
    onset_frame = onset * (period // ONSET_POINTS) >> dsp.POSITION_BITS
    is_stamped = 1 <= month <= 12 and 0 <= hour <= 23
    return Window(_normalised(grid), onset_frame, step, month if is_stamped else 0, hour)


def _normalised(grid: np.ndarray) -> np.ndarray:
    """Each voltage over its own level before the event, since field sensors differ; the currents over theirs.

    A line that was dead or unloaded has no such level, and takes it from the event.
    """
    grid = grid - dsp.divide(grid[: 2 * CYCLE_POINTS].sum(0), 2 * CYCLE_POINTS)
    cycles = np.abs(grid).reshape(CYCLES, CYCLE_POINTS, -1).sum(1)
    healthy, highest = cycles[:2].sum(0) // 2, cycles.max(0)
    levels = np.where(4 * healthy > highest, healthy, highest)
    levels[3:] = max(healthy[3:].sum() // 3, highest[3:].max() // 64)
    gains = (HEALTHY_LEVEL * CYCLE_POINTS << 15) // np.maximum(levels, CYCLE_POINTS)
    most = np.repeat([MOST_VOLTAGE, MOST_CURRENT], 3)
    return np.clip(grid * gains >> 15, -most, most)


def powers(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Instantaneous active power, and reactive power times the root of 3."""
    volts, amperes = grid[:, :3], grid[:, 3:]
    across = volts[:, [1, 2, 0]] - volts[:, [2, 0, 1]]
    return (volts * amperes >> 10).sum(1), (across * amperes >> 10).sum(1)
