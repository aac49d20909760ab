"""The network's three inputs. Twin of `core/arc/arc_inputs.c`."""

import numpy as np

from edgefault.reference import dsp
from edgefault.reference.arc.cycle import CYCLE_POINTS
from edgefault.reference.arc.front import RAW_POINTS, Front, Tracked, resample
from edgefault.reference.arc.memory import recall

PEAK_BITS = 12
PEAK_FLOOR = 16 << dsp.INTERPOLATED_BITS  # so that an idle line's noise is not scaled up to a load
SPECTRUM_OFFSET = 192
SIZE_OFFSET = 256
ROUGHNESS_FLOOR = 8
ROUGHNESS_OFFSET = 48


def input_shapes(front: Front) -> dict[str, tuple[int, int]]:
    """Points and channels of each input."""
    if front.raw_window:
        return dict.fromkeys(("time", "spectrum", "rate"), (RAW_POINTS, 1))
    return {"time": (2 * CYCLE_POINTS, 6), "spectrum": (CYCLE_POINTS, 1), "rate": (2 * CYCLE_POINTS, 4)}


def fft_points(front: Front) -> int:
    return 1 << (input_shapes(front)["time"][0] - 1).bit_length()


def make_inputs(
    front: Front, tracked: Tracked, chosen: np.ndarray | slice
) -> tuple[list[np.ndarray], np.ndarray]:
    """The chosen decisions' int8 inputs, each (decisions, 1, points, channels), and their RMS in counts."""
    blocks, period = tracked.blocks[chosen], tracked.period[chosen]
    shapes = input_shapes(front)
    grid = resample(front, tracked.level, blocks, period, 3 * CYCLE_POINTS)
    rms = _rms_counts(grid[:, CYCLE_POINTS:])
    if front.raw_window:
        grid = tracked.level[blocks[:, None] + np.arange(-RAW_POINTS - 1, 0)] << dsp.INTERPOLATED_BITS
    points = shapes["time"][0]
    mean = _mean(grid[:, -points:])
    peak = np.abs(grid[:, -points:] - mean).max(axis=1, keepdims=True) + PEAK_FLOOR

    def scaled(values: np.ndarray) -> np.ndarray:
        return (values - mean) * ((1 << 30) // peak) >> 30 - PEAK_BITS

    grid = scaled(grid)

    def earlier(values: np.ndarray, lag: int) -> np.ndarray:
        return values[:, values.shape[1] - points - lag :][:, :points]

    level = earlier(grid, 0)
    slope = level - earlier(grid, 1)
    if front.raw_window:
        time, rate = [dsp.int8(level >> PEAK_BITS - 7)], [dsp.compand(slope)]
    else:
        # An arc looks the same in both polarities, so the network need not learn each.
        polarity = np.sign(level + earlier(grid, 1) + earlier(grid, 2) + earlier(grid, 3))
        change = level - earlier(grid, CYCLE_POINTS)
        roughness = resample(front, tracked.roughness, blocks, period, points)
        roughness = dsp.log2(np.maximum(roughness, 0) + ROUGHNESS_FLOOR) - dsp.log2(peak) + ROUGHNESS_OFFSET
        unusual = level - np.tile(scaled(recall(tracked.usual_shapes[chosen], tracked.phases[chosen])), 2)
        time = [
            _size(level),
            dsp.compand(polarity * slope),
            _size(change),
            dsp.int8(roughness),
            dsp.compand(polarity * unusual),
            dsp.compand(2 * polarity * _steps(unusual)),
        ]
        rate = [
            _size(2 * (slope - earlier(grid, 1) + earlier(grid, 2))),
            dsp.compand(polarity * change),
            _size(level + earlier(grid, CYCLE_POINTS // 2)),
            _size(2 * _steps(change)),
        ]
    spectrum = [_spectrum(level, fft_points(front), shapes["spectrum"][0])]
    return [np.stack(channels, axis=-1)[:, None] for channels in (time, spectrum, rate)], rms


def _size(values: np.ndarray) -> np.ndarray:
    return dsp.int8(2 * dsp.log2(np.abs(values) + dsp.COMPAND_KNEE) - SIZE_OFFSET)


def _mean(rows: np.ndarray) -> np.ndarray:
    return dsp.divide(rows.sum(axis=1, keepdims=True), rows.shape[1])


def _rms_counts(two_cycles: np.ndarray) -> np.ndarray:
    squares = (two_cycles[:, CYCLE_POINTS:] - _mean(two_cycles)) ** 2
    return dsp.sqrt(np.minimum(squares.sum(axis=1) // CYCLE_POINTS >> 2 * dsp.INTERPOLATED_BITS, 2**32 - 1))


def _steps(rows: np.ndarray) -> np.ndarray:
    return np.diff(rows, axis=1, prepend=rows[:, :1])


def _spectrum(window: np.ndarray, points: int, bins: int) -> np.ndarray:
    padded = np.pad(window, ((0, 0), (0, points - window.shape[1])))
    re, im = (np.abs(part[:, 1 : bins + 1]) for part in dsp.fft(padded))
    magnitude = np.maximum(re, im) + np.minimum(re, im) // 2
    return dsp.int8(dsp.log2(magnitude + dsp.COMPAND_KNEE) - SPECTRUM_OFFSET)
