"""The integer multipliers that TFLite Micro derives from an operator's scales.

Each formula works in float32 or in float64 exactly where the interpreter does: the last bit shows.
"""

import math
from typing import NamedTuple

import numpy as np

from edgefault.graph.model import Operator, Tensor

INT32_MAX = 2**31 - 1
ADD_LEFT_SHIFT = 20


class Multiplier(NamedTuple):
    """The real factor mantissa * 2**(exponent - 31)."""

    mantissa: int
    exponent: int


def quantize_multiplier(factor: float) -> Multiplier:
    fraction, exponent = math.frexp(factor)
    mantissa = math.floor(fraction * 2**31 + 0.5)
    if mantissa == 2**31:
        mantissa, exponent = mantissa // 2, exponent + 1
    return Multiplier(0, 0) if exponent < -31 else Multiplier(mantissa, exponent)


def single(value: float) -> float:
    """Rounded to float32. One product or quotient of two float32 values rounds as it would in C."""
    with np.errstate(over="ignore"):
        return float(np.float32(value))


def quantize(value: float, tensor: Tensor) -> int:
    steps = min(abs(single(value / tensor.scale)), 1e3)
    return min(max(tensor.zero_point + int(math.copysign(math.floor(steps + 0.5), value)), -128), 127)


def multipliers(operator: Operator) -> list[Multiplier]:
    return [quantize_multiplier(factor) for factor in real_factors(operator)]


def real_factors(operator: Operator) -> list[float]:
    """One factor, or: one per channel with weights; (a, b, sum) for ADD and SUB; (+, -) for LEAKY_RELU."""
    first, out = operator.inputs[0].scale, operator.output.scale
    second = operator.inputs[1].scales if len(operator.inputs) > 1 else ()
    match operator.kind:
        case "CONV_2D" | "DEPTHWISE_CONV_2D" | "FULLY_CONNECTED":
            return [first * scale / out for scale in second] * (operator.output.shape[-1] // len(second))
        case "MUL" | "BATCH_MATMUL":
            return [first * second[0] / out]
        case "ADD" | "SUB":
            common = 2 * max(first, second[0])
            return [first / common, second[0] / common, common / (2**ADD_LEFT_SHIFT * out)]
        case "QUANTIZE" | "MEAN" | "SUM":
            return [first / out]
        case "RELU":
            return [single(first / out)]
        case "LEAKY_RELU":
            return [single(first / out), single(single(first * abs(operator.factor)) / out)]
        case "LOGISTIC" | "TANH":
            return [first * 2**27]
        case "SOFTMAX":
            return [min(operator.factor * first * 2**26, INT32_MAX)]
        case "RSQRT":
            return [single(1 / max(single(single(math.sqrt(first)) * out), 1e-45))]
    return []


def reduction_multiplier(operator: Operator) -> Multiplier:
    """Scales a sum to the output of SUM or MEAN."""
    ((mantissa, exponent),) = multipliers(operator)
    if operator.kind == "SUM":
        return Multiplier(mantissa, exponent)
    count = operator.inputs[0].size // operator.output.size
    shift = min(count.bit_length() - 1, 32, 31 + exponent)
    return Multiplier((mantissa << shift) // count, exponent - shift)


def input_radius(integer_bits: int, multiplier: Multiplier) -> int:
    """The largest input that, once scaled, fits a fixed-point number with so many integer bits."""
    return math.floor((2**integer_bits - 1) * 2.0 ** (31 - integer_bits - multiplier.exponent))
