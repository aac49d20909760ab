"""ADD, SUB and MUL, with broadcasting."""

from functools import lru_cache

import numpy as np

from edgefault.graph import Operator
from edgefault.graph.quantization import ADD_LEFT_SHIFT, multipliers
from edgefault.reference.operators.activations import ALL_BYTES
from edgefault.reference.operators.fixed_point import rescale, to_output
from edgefault.reference.operators.layout import align


def combine(operator: Operator, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = align(a, b)
    if max(a.size, b.size) < 1 << 14:
        return calculate(operator, a, b)
    return _table(operator).take(a.view(np.uint8).astype(np.uint16) << 8 | b.view(np.uint8))


@lru_cache(maxsize=256)
def _table(operator: Operator) -> np.ndarray:
    return calculate(operator, ALL_BYTES[:, None], ALL_BYTES)


def calculate(operator: Operator, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The operator's arithmetic on any two arrays that broadcast."""
    a = a.astype(np.int64) - operator.inputs[0].zero_point
    b = b.astype(np.int64) - operator.inputs[1].zero_point
    *for_inputs, for_output = multipliers(operator)
    if operator.kind == "MUL":
        return to_output(operator, rescale(a * b, *for_output))
    a, b = rescale(a << ADD_LEFT_SHIFT, *for_inputs[0]), rescale(b << ADD_LEFT_SHIFT, *for_inputs[1])
    return to_output(operator, rescale(a + b if operator.kind == "ADD" else a - b, *for_output))
