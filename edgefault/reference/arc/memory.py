"""The current's usual cycle. Twin of `core/arc/arc_memory.c`.

A steady arc beside a larger load changes little from one cycle to the next, but much from what flowed before
it. Cycles are averaged with the peaks of their fundamentals laid together, since the mains drifts against the
decisions. Phases are in 256ths of a point.
"""

import numpy as np

from edgefault.reference import dsp
from edgefault.reference.arc.cycle import CYCLE_POINTS, NOMINAL_PERIOD, PERIOD_PER_RADIAN, TURNS, fundamental

MEMORY_START = 8  # quick decisions: so few that short training scenes show what long use does
MEMORY_SLOWNESS = 7  # 128 decisions: longer than the standard's longest time
MEMORY_BITS = 5
MEMORY_MARGIN = 3  # points before the cycle, to interpolate with
_POINTS = np.arange(CYCLE_POINTS) * 256


def remember(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each decision's last cycle and its margin: the average so far, and the cycle's phase."""
    phases = _phases(grid[:, MEMORY_MARGIN:])
    shapes = _interpolate(
        grid >> dsp.INTERPOLATED_BITS, (_POINTS + phases[:, None] + 512) % NOMINAL_PERIOD + 256
    )
    usual = np.zeros(CYCLE_POINTS, np.int64)
    for seen, shape in enumerate(shapes, 1):
        slowness = seen.bit_length() - 1 if seen <= MEMORY_START else MEMORY_SLOWNESS
        usual += (shape << MEMORY_BITS) - usual >> slowness
        shape[:] = usual
    return shapes, phases


def recall(shapes: np.ndarray, phases: np.ndarray) -> np.ndarray:
    """The usual cycle at each decision's phase, in the grid's units."""
    around = shapes[:, np.arange(-1, CYCLE_POINTS + 2) % CYCLE_POINTS]
    return _interpolate(
        around >> MEMORY_BITS + dsp.INTERPOLATED_BITS, (_POINTS - phases[:, None]) % NOMINAL_PERIOD + 256
    )


def _phases(cycles: np.ndarray) -> np.ndarray:
    fits = fundamental(cycles) @ TURNS.T >> dsp.COSINE_BITS
    rows, nearest = np.arange(len(fits)), fits.argmax(axis=1)
    along, across = fits[rows, nearest], fits[rows, (nearest + CYCLE_POINTS // 4) % CYCLE_POINTS]
    return 256 * nearest + dsp.divide(across * PERIOD_PER_RADIAN, along + 1)


def _interpolate(rows: np.ndarray, positions: np.ndarray) -> np.ndarray:
    starts = np.arange(len(rows))[:, None] * rows.shape[1] * 256
    return dsp.cubic(rows.ravel(), starts + positions << dsp.POSITION_BITS - 8)
