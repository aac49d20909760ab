"""Pools, and reductions over whole axes."""

from functools import reduce

import numpy as np

from edgefault.graph import Operator
from edgefault.graph.quantization import reduction_multiplier
from edgefault.reference.operators.fixed_point import rescale, to_output
from edgefault.reference.operators.layout import taps


def max_pool(operator: Operator, images: np.ndarray) -> np.ndarray:
    return np.clip(reduce(np.maximum, taps(operator, images, -128)), *operator.clamp)


def average_pool(operator: Operator, images: np.ndarray) -> np.ndarray:
    """Padding does not count, and halves round away from zero."""
    sums = reduce(np.add, taps(operator, images.astype(np.int32), 0))
    counts = reduce(np.add, taps(operator, np.ones((1, 1, *images.shape[2:4], 1), np.int32), 0))
    return np.clip(np.sign(sums) * ((abs(sums) + counts // 2) // counts), *operator.clamp).astype(np.int8)


def total(operator: Operator, x: np.ndarray) -> np.ndarray:
    source = operator.inputs[0]
    sums = x.sum(tuple(axis + 1 for axis in operator.axes), np.int32)
    offset = source.zero_point * (source.size // operator.output.size)
    return to_output(operator, rescale(sums - offset, *reduction_multiplier(operator)))


def maximum(operator: Operator, x: np.ndarray) -> np.ndarray:
    return x.max(tuple(axis + 1 for axis in operator.axes))
