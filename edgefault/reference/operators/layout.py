"""Operators that move values without changing them, and the windows of convolutions and pools."""

import numpy as np

from edgefault.graph import Operator


def align(*arrays: np.ndarray) -> list[np.ndarray]:
    """Give the arrays one rank, so that they broadcast with the examples still first."""
    rank = max(array.ndim for array in arrays)
    return [array.reshape(len(array), *(1,) * (rank - array.ndim), *array.shape[1:]) for array in arrays]


def taps(operator: Operator, images: np.ndarray, fill: int) -> list[np.ndarray]:
    """For each place in the window, row by row, the pixel that every output sees there."""
    window, lengths = operator.window, operator.output.shape[1:3]
    images = images.reshape(-1, *images.shape[2:])
    padding, picks = [], []
    for axis, (before, stride) in enumerate(zip(window.before, window.stride, strict=True)):
        reach = (lengths[axis] - 1) * stride + 1
        padding.append((before, max(reach + window.span(axis) - 1 - before - images.shape[1 + axis], 0)))
        picks.append(
            [slice(at, at + reach, stride) for at in range(0, window.span(axis), window.dilation[axis])]
        )
    if np.any(padding):
        images = np.pad(images, [(0, 0), *padding, (0, 0)], constant_values=fill)
    return [images[:, rows, columns] for rows in picks[0] for columns in picks[1]]


def reshape(_operator: Operator, x: np.ndarray) -> np.ndarray:
    return x


def transpose(operator: Operator, x: np.ndarray) -> np.ndarray:
    return x.transpose(0, *(axis + 1 for axis in operator.axes))


def concatenate(operator: Operator, *parts: np.ndarray) -> np.ndarray:
    examples = max(len(part) for part in parts)
    return np.concatenate([np.broadcast_to(p, (examples, *p.shape[1:])) for p in parts], operator.axes[0] + 1)


def pad(operator: Operator, x: np.ndarray) -> np.ndarray:
    padded = np.full((len(x), *operator.output.shape), operator.fill, np.int8)
    padded[:, *(slice(part.start, part.stop) for part in operator.region)] = x
    return padded


def take(operator: Operator, x: np.ndarray) -> np.ndarray:
    for axis, part in enumerate(operator.region):
        x = x.take(part, axis + 1)
    return x
