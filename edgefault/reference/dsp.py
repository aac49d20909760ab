"""Integer signal processing that the front ends share. Twin of `core/dsp/dsp.h`; arrays are int64."""

from functools import cache

import numpy as np

POSITION_BITS = 16
INTERPOLATED_BITS = 2
COSINE_BITS = 14
COMPAND_KNEE = 32
_HASH_PRIME = 16777619


def int8(values: np.ndarray) -> np.ndarray:
    return np.clip(values, -128, 127).astype(np.int8)


def divide(numerator: np.ndarray, denominator: np.ndarray | int) -> np.ndarray:
    """C's division, which rounds towards zero. The denominator is positive."""
    return np.sign(numerator) * (np.abs(numerator) // denominator)


def log2(values: np.ndarray | int) -> np.ndarray:
    """16 log2(value), straight between powers of two: a double's exponent and first four bits."""
    return (np.asarray(values, np.float64).view(np.int64) >> 48) - 1023 * 16


def compand(values: np.ndarray) -> np.ndarray:
    return int8(np.sign(values) * (log2(np.abs(values) + COMPAND_KNEE) - log2(COMPAND_KNEE)))


def cubic(samples: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Catmull-Rom interpolation at fixed-point positions."""
    index, fraction = positions >> POSITION_BITS, positions >> (POSITION_BITS - 8) & 255
    a, b, c, d = (samples.take(index + offset, mode="clip") << INTERPOLATED_BITS for offset in (-1, 0, 1, 2))
    total = 3 * (b - c) + d - a
    total = (total * fraction >> 8) + 2 * a - 5 * b + 4 * c - d
    total = (total * fraction >> 8) + c - a
    return (total * fraction >> 9) + b


def sqrt(values: np.ndarray) -> np.ndarray:
    return np.sqrt(values).astype(np.int64)  # doubles hold 32-bit roots exactly enough to floor them


@cache
def cosine_table(points: int) -> np.ndarray:
    return np.round(np.cos(2 * np.pi * np.arange(points) / points) * (1 << COSINE_BITS)).astype(np.int64)


@cache
def _reversed_order(points: int) -> np.ndarray:
    return np.arange(points).reshape((2,) * (points.bit_length() - 1)).T.ravel()


def fft(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Real and imaginary parts of each row's unscaled transform."""
    count, points = rows.shape
    cosine = cosine_table(points)
    re = rows.T[_reversed_order(points)]  # rows last: the early stages then work on long runs
    im = np.zeros_like(re)
    for half in (1 << stage for stage in range(points.bit_length() - 1)):
        angle = np.arange(half)[:, None] * (points // 2 // half)
        turn_re, turn_im = cosine[angle], cosine[angle + points // 4]
        re, im = (part.reshape(points // 2 // half, 2, half, count) for part in (re, im))
        turned_re = (re[:, 1] * turn_re - im[:, 1] * turn_im) >> COSINE_BITS
        turned_im = (re[:, 1] * turn_im + im[:, 1] * turn_re) >> COSINE_BITS
        for part, turned in ((re, turned_re), (im, turned_im)):
            np.subtract(part[:, 0], turned, out=part[:, 1])
            part[:, 0] += turned
    return re.reshape(points, count).T, im.reshape(points, count).T


def hash_rows(arrays: list[np.ndarray]) -> np.ndarray:
    """For each row, the hash of all arrays' int8 values in turn."""
    rows = np.concatenate([array.reshape(len(array), array[:1].size) for array in arrays], axis=1)
    words = np.ascontiguousarray(rows).view("<u4")
    powers = np.cumprod(np.r_[1, np.full(words.shape[1], _HASH_PRIME)], dtype=np.uint32)
    return (words * powers[:-1][::-1]).sum(axis=1, dtype=np.uint32)
