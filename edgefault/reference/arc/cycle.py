"""A mains cycle on the front end's grid."""

import math

import numpy as np

from edgefault.reference import dsp

CYCLE_POINTS = 128
NOMINAL_PERIOD = 32768
PERIOD_PER_RADIAN = round(NOMINAL_PERIOD / (2 * math.pi))
PHASOR_SHIFT = dsp.COSINE_BITS + 6  # a cycle's sum is 64 times its amplitude

_COSINE = dsp.cosine_table(CYCLE_POINTS)
TURNS = np.stack([_COSINE, np.roll(_COSINE, -CYCLE_POINTS // 4)], axis=1)


def fundamental(cycles: np.ndarray) -> np.ndarray:
    """The real and imaginary parts, in place of the last axis."""
    return cycles @ TURNS >> PHASOR_SHIFT
