"""Kernels for ADD, SUB and MUL."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from edgefault.deploy.compiler.builder import Builder, steps_of
from edgefault.deploy.compiler.channels import QUICK_EXPONENTS, padded
from edgefault.deploy.compiler.layer import IDENTITY
from edgefault.deploy.compiler.program import At, Buffer
from edgefault.graph import Operator, Tensor
from edgefault.graph.quantization import ADD_LEFT_SHIFT, multipliers
from edgefault.reference.operators.arithmetic import calculate

#: A tensor or a place, with the shape that the operator sees.
Operand = tuple[Tensor | At, Sequence[int]]


def short_product(operator: Operator) -> bool:
    return multipliers(operator)[0].exponent in QUICK_EXPONENTS


def product_fields(operator: Operator, side: int) -> dict[str, int]:
    """An efnn_product whose a is input number `side`."""
    ((mantissa, exponent),) = multipliers(operator)
    a, b = operator.inputs[side], operator.inputs[1 - side]
    fields = {"zero_a": a.zero_point, "zero_b": b.zero_point, "zero_point": operator.output.zero_point}
    return {**fields, "mantissa": mantissa, "shift": -exponent}


@lru_cache(maxsize=1024)
def short_sum(operator: Operator) -> tuple[int, int, int, int] | None:
    """Gains, offset and shift of one 32-bit sum that gives an ADD's or SUB's byte for every pair of inputs.

    TFLite Micro rounds five times, but so finely that a straight line nearly always passes through the
    same steps. It does not where results fall exactly half-way, as when all the scales are in simple ratios.
    """
    *inputs, output = (mantissa * 2.0 ** (exponent - 31) for mantissa, exponent in multipliers(operator))
    slopes = np.array(inputs) * output * 2**ADD_LEFT_SHIFT * (1, -1 if operator.kind == "SUB" else 1)
    zeros = [tensor.zero_point for tensor in operator.inputs]
    corners = [slopes @ (np.array(ends) - zeros) for ends in itertools.product((-128, 127), repeat=2)]
    shift = min(math.floor(31 - math.log2(max(abs(c + operator.output.zero_point) for c in corners) + 2)), 30)
    if shift < 1:
        return None
    wanted = calculate(replace(operator, clamp=(-128, 127)), IDENTITY[:, None], IDENTITY).astype(np.int64)
    floors = np.where(wanted > -128, wanted << shift, -(2**62))
    ceilings = np.where(wanted < 127, ((wanted + 1) << shift) - 1, 2**62)
    values = IDENTITY.astype(np.int64)
    for nudge in itertools.product((0, -1, 1), repeat=2):
        gain_a, gain_b = (np.round(slopes * 2**shift).astype(np.int64) + nudge).tolist()
        line = gain_a * values[:, None] + gain_b * values
        offset = int((floors - line).max())
        if offset <= (ceilings - line).min() and max(line.max() + offset, -line.min() - offset) < 2**31:
            return gain_a, gain_b, offset, shift
    return None


def sum_fields(operator: Operator, side: int) -> dict[str, int]:
    """An efnn_sum whose a is input number `side`."""
    found = short_sum(operator)
    assert found
    gain_a, gain_b, offset = np.array([found[side], found[1 - side], found[2]]).astype(np.int32).tolist()
    return {"gain_a": gain_a, "gain_b": gain_b, "offset": offset, "shift": found[3]}


def lower_binary(builder: Builder, operator: Operator, operands: list[Operand], output: At) -> None:
    shape = np.broadcast_shapes(*(operand[1] for operand in operands))
    size = math.prod(shape)
    side, layout = _arrange(operands, shape)
    (a, a_shape), (b, b_shape) = operands[side], operands[1 - side]
    repeats_a = layout.get("a_line_step") == 0
    fields: dict[str, Any] = {"output": output, **(layout or {"count": size, "step": 1})}
    fields["a"] = _expand(builder, (a, a_shape), a_shape if repeats_a else shape)
    constant = _constant(b)
    if constant is not None and (layout or constant.size == size):
        fields["constant_b"] = padded(constant.ravel(), 4)
    else:
        fields["b"] = _expand(builder, (b, b_shape), b_shape if layout else shape)
    reusable = [] if repeats_a else [fields[name] for name in ("a" if layout else "ab") if name in fields]
    variant, parameters = "spread" if layout else "flat", {"operands": fields}
    if operator.kind == "MUL" and short_product(operator):
        kernel, c_type, parameters["product"] = (
            f"efnn_mul_{variant}",
            "efnn_mul_t",
            product_fields(operator, side),
        )
    elif operator.kind != "MUL" and short_sum(operator):
        kernel, c_type, parameters["sum"] = f"efnn_add_{variant}", "efnn_add_t", sum_fields(operator, side)
    else:
        kernel, c_type = "efnn_binary_any", "efnn_binary_any_t"
        parameters |= _any_fields(operator, side)
    builder.call(kernel, c_type, parameters, may_overwrite=reusable)


def _any_fields(operator: Operator, side: int) -> dict[str, Any]:
    *for_inputs, for_output = multipliers(operator)
    fields: dict[str, Any] = {"for_output": for_output._asdict(), "zero_point": operator.output.zero_point}
    for name, index in (("a", side), ("b", 1 - side)):
        fields[f"zero_{name}"] = operator.inputs[index].zero_point
        if for_inputs:
            fields[f"for_{name}"] = for_inputs[index]._asdict()
            fields[f"sign_{name}"] = -1 if operator.kind == "SUB" and index == 1 else 1
    return fields


def _constant(source: Tensor | At) -> np.ndarray | None:
    return source.data if isinstance(source, Tensor) else None


def _arrange(operands: list[Operand], full: Sequence[int]) -> tuple[int, dict[str, int]]:
    """Which operand is a, and how a `_spread` kernel walks. No layout means a `_flat` kernel."""
    sizes, size = [math.prod(shape) for _, shape in operands], math.prod(full)
    covers = [
        [step > 0 for step, length in zip(broadcast_steps(shape, full), full, strict=True) if length > 1]
        for _, shape in operands
    ]
    leading = [covered == sorted(covered, reverse=True) for covered in covers]
    for side in (0, 1):  # a row times a column
        if leading[1 - side] and covers[side] == [not axis for axis in covers[1 - side]] and min(sizes) > 1:
            count = sizes[side]
            return side, {
                "lines": size // count,
                "count": count,
                "step": 1,
                "a_line_step": 0,
                "line_step": count,
            }
    # The larger operand is a. Between equals, b is the constant, since it can stay in flash.
    side = max((0, 1), key=lambda i: (sizes[i], _constant(operands[i][0]) is None))
    lines, trailing = sizes[1 - side], covers[1 - side] == sorted(covers[1 - side])
    if lines == size or not (trailing or leading[1 - side]):
        return side, {}
    step, line_step = (lines, 1) if trailing else (1, size // lines)
    return side, {
        "lines": lines,
        "count": size // lines,
        "step": step,
        "a_line_step": line_step,
        "line_step": line_step,
    }


def _expand(builder: Builder, operand: Operand, full: Sequence[int]) -> At:
    """The operand in the arena, with its values repeated if it is smaller than `full`."""
    source, shape = operand
    if math.prod(shape) == math.prod(full):
        return source if isinstance(source, At) else builder.at(source)
    place = At(Buffer(math.prod(full)))
    builder.copy(source, place, list(zip(full, broadcast_steps(shape, full), steps_of(full), strict=True)))
    return place


def broadcast_steps(shape: Sequence[int], full: Sequence[int]) -> list[int]:
    steps = [step if length > 1 else 0 for length, step in zip(shape, steps_of(shape), strict=True)]
    return [0] * (len(full) - len(shape)) + steps
