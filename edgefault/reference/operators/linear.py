"""Operators that multiply and accumulate. Floats carry the sums, for BLAS's speed, and hold them exactly."""

from functools import lru_cache

import numpy as np

from edgefault.graph import Operator
from edgefault.graph.quantization import multipliers
from edgefault.reference.operators.fixed_point import rescale, to_output
from edgefault.reference.operators.layout import align, taps


def convolve(operator: Operator, images: np.ndarray, *_learnt: np.ndarray) -> np.ndarray:
    filters, _, _, depth = operator.weights.shape
    groups = images.shape[-1] // depth
    pixels = taps(operator, images, operator.inputs[0].zero_point)
    sums = []
    for group, weights in enumerate(operator.weights.reshape(groups, filters // groups, -1)):
        patches = np.concatenate([tap[..., group * depth : (group + 1) * depth] for tap in pixels], -1)
        sums.append(_dot(operator, patches, weights))
    return _finish(operator, np.concatenate(sums, -1) + operator.biases.astype(np.int32))


def convolve_depthwise(operator: Operator, images: np.ndarray, *_learnt: np.ndarray) -> np.ndarray:
    channels = operator.output.shape[-1]
    centred = images.repeat(channels // images.shape[-1], -1).astype(np.int32) - operator.inputs[0].zero_point
    sums = operator.biases.astype(np.int32)
    for tap, weights in zip(taps(operator, centred, 0), operator.weights.reshape(-1, channels), strict=True):
        sums = sums + tap * weights
    return _finish(operator, sums)


def fully_connected(operator: Operator, x: np.ndarray, *_learnt: np.ndarray) -> np.ndarray:
    return _finish(operator, _dot(operator, x, operator.weights) + operator.biases.astype(np.int32))


def batch_matmul(operator: Operator, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = (
        (matrix.swapaxes(-1, -2) if transposed else matrix).astype(np.float64) - tensor.zero_point
        for matrix, tensor, transposed in zip(align(a, b), operator.inputs, operator.transposed, strict=True)
    )
    return _finish(operator, (a @ b).astype(np.int64).astype(np.int32))


def _dot(operator: Operator, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    depth = weights.shape[1]
    short = depth * 255 * 128 < 2**24
    centred: np.ndarray = rows.reshape(-1, depth).astype(np.float32 if short else np.float64)
    centred -= operator.inputs[0].zero_point
    sums = centred @ weights.T.astype(centred.dtype)
    return (sums if short else sums.astype(np.int64)).astype(np.int32)


def _finish(operator: Operator, sums: np.ndarray) -> np.ndarray:
    mantissas, exponents = _multipliers(operator)
    return to_output(operator, rescale(sums.reshape(-1, len(mantissas)), mantissas, exponents))


@lru_cache(maxsize=256)
def _multipliers(operator: Operator) -> np.ndarray:
    """Repeated over a few pixels where they divide the output, since NumPy is slow on short rows."""
    channels = np.array(multipliers(operator)).T
    pixels = operator.output.size // channels.shape[1]
    return np.tile(channels, max(n for n in range(1, 65) if pixels % n == 0))
