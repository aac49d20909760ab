"""Functions of one value, and softmax."""

from functools import lru_cache

import numpy as np

from edgefault.graph import Operator
from edgefault.graph.quantization import input_radius, multipliers, quantize
from edgefault.reference.operators import fixed_point as fixed

#: Every int8 value, in the order of its bits read as unsigned: the order of a table.
ALL_BYTES = np.arange(256, dtype=np.uint8).view(np.int8)


def look_up(operator: Operator, x: np.ndarray) -> np.ndarray:
    return _table(operator).take(x.view(np.uint8))


@lru_cache(maxsize=256)
def _table(operator: Operator) -> np.ndarray:
    source, kind = operator.inputs[0], operator.kind
    if kind == "RELU6":
        return np.clip(ALL_BYTES, source.zero_point, quantize(6, source))
    x = ALL_BYTES.astype(np.int64) - source.zero_point
    if kind in ("LOGISTIC", "TANH"):
        return _sigmoid(operator, x)
    first, *others = multipliers(operator)
    if kind == "RSQRT":  # Of a negative number it is an error in TFLite Micro; here it saturates, like zero.
        root, exponent = fixed.inverse_root(np.maximum(x, 1))
        steps = fixed.rescale(fixed.rescale(1, root, exponent + 20), first.mantissa, first.exponent - 20)
        return fixed.to_output(operator, np.where(x > 0, steps, 255))
    steps = fixed.rescale(x, *first)
    if kind == "LEAKY_RELU":
        steps = np.where(x < 0, fixed.rescale(x, *others[0]) * (-1 if operator.factor < 0 else 1), steps)
    return fixed.to_output(operator, np.maximum(steps, 0) if kind == "RELU" else steps)


def _sigmoid(operator: Operator, x: np.ndarray) -> np.ndarray:
    (multiplier,) = multipliers(operator)
    radius = min(input_radius(4, multiplier), 256)
    q4 = fixed.rescale(np.clip(x, -radius, radius), *multiplier)
    if operator.kind == "LOGISTIC":
        upper = fixed.shift_left(fixed.two_over_one_plus(fixed.exp_negative(-abs(q4), 4)), 1)
        steps = fixed.shift_right(np.where(q4 > 0, upper, fixed.ONE_Q0 - upper), 23) - 128
    else:  # Read as Q5, the same bits are 2x.
        upper = fixed.shift_left(fixed.two_over_one_plus(fixed.exp_negative(-abs(q4), 5)) - (1 << 29), 2)
        steps = fixed.shift_right(np.where(q4 > 0, upper, -upper), 24)
    steps = np.select([x <= -radius, x >= radius, q4 == 0], [-128, 127, 0], steps)
    return np.clip(steps, -128, 127).astype(np.int8)


@lru_cache(maxsize=256)
def exponentials(operator: Operator) -> np.ndarray:
    """A softmax's exp in Q0, for a value 0 to 255 steps below the largest in its row."""
    (multiplier,) = multipliers(operator)
    below = np.arange(256)
    counted = below <= input_radius(5, multiplier)
    return fixed.exp_negative(fixed.rescale(-below * counted, *multiplier), 5) * counted


def softmax(operator: Operator, x: np.ndarray) -> np.ndarray:
    powers = exponentials(operator)[x.max(-1, keepdims=True).astype(np.int16) - x]
    total_q12 = fixed.shift_right(powers, 12).sum(-1, keepdims=True)
    headroom = 32 - np.frexp(total_q12)[1].astype(np.int64)
    reciprocal = fixed.shift_left(fixed.two_over_one_plus((total_q12 << headroom) - (1 << 31)), 1)
    return fixed.to_output(operator, fixed.shift_right(fixed.multiply(reciprocal, powers), 35 - headroom))
