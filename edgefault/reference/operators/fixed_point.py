"""32-bit fixed-point arithmetic, rounded as TFLite Micro rounds it. Values are held in int64 arrays.

Qn is a number with n integer bits and 31 - n fraction bits.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from edgefault.graph import Operator
from edgefault.graph.quantization import INT32_MAX

ONE_Q0 = INT32_MAX


def _q(value: float, integer_bits: int) -> int:
    return round(value * 2 ** (31 - integer_bits))


def multiply(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Qm times Qn gives Q(m + n). Halves round up."""
    product = np.multiply(a, b, dtype=np.int64)
    product += 1 << 30
    product >>= 31
    return product


def shift_right(x: np.ndarray, bits: np.ndarray | int) -> np.ndarray:
    """Halves round away from zero."""
    half = (np.int64(1) << bits) >> 1
    rounded = x + half
    rounded -= (x < 0) if np.all(half) else (x < 0) & (half > 0)
    rounded >>= bits
    return rounded


def shift_left(x: np.ndarray, bits: int) -> np.ndarray:
    return np.clip(x << bits, -INT32_MAX - 1, INT32_MAX)


def rescale(x: ArrayLike, mantissa: ArrayLike, exponent: ArrayLike) -> np.ndarray:
    """Multiply by mantissa * 2**(exponent - 31): wraps at 32 bits on the way in, and rounds twice."""
    x, left = np.asarray(x), np.maximum(exponent, 0)
    if left.any():
        x = (x.astype(np.int64) << left).astype(np.int32)
    return shift_right(multiply(x, mantissa), left - np.asarray(exponent))


def to_output(operator: Operator, steps: np.ndarray) -> np.ndarray:
    """From steps of the output's scale to its stored values."""
    (low, high), zero_point = operator.clamp, operator.output.zero_point
    # Like the interpreter, add the zero point in 32 bits.
    return np.clip(steps.astype(np.int32) + np.int32(zero_point), low, high).astype(np.int8)


def exp_negative(x: np.ndarray, integer_bits: int) -> np.ndarray:
    """exp(x) in Q0, for x <= 0: a Taylor series about -1/8, times exp(-2**k) for each higher bit."""
    quarter = 1 << (29 - integer_bits)
    near = (x & (quarter - 1)) - quarter
    t = shift_left(near, integer_bits) + _q(1 / 8, 0)
    t2 = multiply(t, t)
    cubic = multiply(shift_right(multiply(t2, t2), 2) + multiply(t2, t), _q(1 / 3, 0))
    centre = _q(math.exp(-1 / 8), 0)
    result = centre + multiply(centre, t + shift_right(cubic + t2, 1))
    for k in range(-2, min(integer_bits, 5)):
        has_bit = (near - x) & (quarter << (k + 2))
        result = np.where(has_bit, multiply(result, _q(math.exp(-(2**k)), 0)), result)
    return np.where(x == 0, ONE_Q0, result)


def two_over_one_plus(x: np.ndarray) -> np.ndarray:
    """2 / (1 + x) in Q2, for x in Q0 from 0 to 1, by three Newton steps."""
    half = (x + ONE_Q0 + 1) >> 1
    estimate = _q(48 / 17, 2) + multiply(half, _q(-32 / 17, 2))
    for _ in range(3):
        estimate = estimate + shift_left(multiply(estimate, _q(1, 2) - multiply(half, estimate)), 2)
    return estimate


def inverse_root(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """1 / sqrt(x) as (mantissa, exponent), for integers from 1 to 255, by five Newton steps in Q3."""
    pairs = (31 - np.frexp(x)[1].astype(np.int64)) // 2 - 1
    half = shift_right((x << 2 * pairs) >> 1, 1)
    root = np.full_like(x, _q(1, 3))
    for _ in range(5):
        cube = shift_left(multiply(multiply(root, root), root), 6)
        root = shift_left(multiply(_q(1.5, 3), root) - multiply(half, cube), 3)
    mantissa = multiply(root, _q(math.sqrt(0.5), 0)) << np.maximum(pairs - 11, 0)
    return np.where(x == 1, INT32_MAX, mantissa), np.where(x == 1, 0, np.minimum(pairs - 11, 0))
