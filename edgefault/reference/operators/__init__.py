"""TFLite Micro's int8 operators in NumPy. Every array is int8, with an extra leading axis of examples."""

from collections.abc import Callable, Sequence

import numpy as np

from edgefault.graph import Operator
from edgefault.graph.model import BINARY, RESHAPES, UNARY
from edgefault.reference.operators import activations, arithmetic, layout, linear, reductions

OPERATORS: dict[str, Callable[..., np.ndarray]] = {
    **dict.fromkeys(UNARY, activations.look_up),
    **dict.fromkeys(BINARY, arithmetic.combine),
    **dict.fromkeys(RESHAPES, layout.reshape),
    **dict.fromkeys(("MEAN", "SUM"), reductions.total),
    **dict.fromkeys(("PAD", "PADV2"), layout.pad),
    **dict.fromkeys(("SLICE", "STRIDED_SLICE"), layout.take),
    "AVERAGE_POOL_2D": reductions.average_pool,
    "BATCH_MATMUL": linear.batch_matmul,
    "CONCATENATION": layout.concatenate,
    "CONV_2D": linear.convolve,
    "DEPTHWISE_CONV_2D": linear.convolve_depthwise,
    "FULLY_CONNECTED": linear.fully_connected,
    "MAX_POOL_2D": reductions.max_pool,
    "REDUCE_MAX": reductions.maximum,
    "SOFTMAX": activations.softmax,
    "TRANSPOSE": layout.transpose,
}


def run_operator(operator: Operator, inputs: Sequence[np.ndarray]) -> np.ndarray:
    """`inputs` has an array of shape (examples or 1, *tensor.shape) for each of the operator's inputs."""
    return OPERATORS[operator.kind](operator, *inputs).reshape(-1, *operator.output.shape)
