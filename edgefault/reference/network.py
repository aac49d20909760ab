"""Runs a whole int8 network in NumPy, with the same bytes out as TFLite Micro."""

from collections.abc import Sequence

import numpy as np

from edgefault.errors import InputError
from edgefault.graph import Graph, Tensor
from edgefault.reference.operators import run_operator

_VALUES_AT_ONCE = 1 << 17  # in the largest tensor, so that the work stays in the processor's cache


def run_network(graph: Graph, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Every array, in and out, is int8 with N examples in place of the tensor's batch axis of 1."""
    inputs = check_inputs(graph, inputs)
    examples = len(inputs[0])
    outputs = [np.empty((examples, *tensor.shape), np.int8) for tensor in graph.outputs]
    step = max(_VALUES_AT_ONCE // max((op.output.size for op in graph.operators), default=1), 1)
    for start in range(0, examples, step):
        values = trace_network(graph, [array[start : start + step] for array in inputs])
        for array, tensor in zip(outputs, graph.outputs, strict=True):
            array[start : start + step] = values[tensor]
    return [a.reshape(examples, *t.example_shape) for a, t in zip(outputs, graph.outputs, strict=True)]


def trace_network(graph: Graph, inputs: Sequence[np.ndarray]) -> dict[Tensor, np.ndarray]:
    """Every computed tensor, with shape (N, *tensor.shape)."""
    values = dict(zip(graph.inputs, check_inputs(graph, inputs), strict=True))
    for operator in graph.operators:
        arrays = [values[t] if t.data is None else t.data[None] for t in operator.inputs]
        values[operator.output] = run_operator(operator, arrays)
    return values


def check_inputs(graph: Graph, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The inputs with shape (N, *tensor.shape). Axes of length 1 may be left out, or an example flattened."""
    if len(inputs) != len(graph.inputs):
        raise InputError(f"the network has {len(graph.inputs)} inputs, but {len(inputs)} arrays were given")
    examples = len(inputs[0])
    for index, (array, tensor) in enumerate(zip(inputs, graph.inputs, strict=True)):
        given, wanted = ([n for n in shape if n != 1] for shape in (array.shape[1:], tensor.shape))
        if array.dtype != np.int8 or len(array) != examples or given not in (wanted, [tensor.size]):
            raise InputError(
                f"input {index} must be int8 of shape {(examples, *tensor.example_shape)}, "
                f"not {array.dtype} of shape {array.shape}"
            )
    return [a.reshape(examples, *t.shape) for a, t in zip(inputs, graph.inputs, strict=True)]
