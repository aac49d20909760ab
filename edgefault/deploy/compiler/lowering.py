"""Chooses the kernels of each layer."""

import math
from collections.abc import Callable

import numpy as np

from edgefault.deploy.compiler.builder import Builder, steps_of, window_fields
from edgefault.deploy.compiler.elementwise import Operand, broadcast_steps, lower_binary
from edgefault.deploy.compiler.fusion import live_bytes
from edgefault.deploy.compiler.layer import Layer, Network, is_identity
from edgefault.deploy.compiler.program import At, Block, Buffer, Program
from edgefault.deploy.compiler.weighted import lower_weighted
from edgefault.graph import Graph, Operator, Tensor
from edgefault.graph.model import BINARY, POOLS, REDUCTIONS, WEIGHTED
from edgefault.graph.quantization import input_radius, multipliers, reduction_multiplier
from edgefault.reference.operators.activations import exponentials

# Longer strips make a convolution quicker. They may raise the arena by a sixth, or by this much.
_LEAST_SCRATCH_BYTES = 2048
# Up to here, working out a softmax's exponentials costs under 5,000 instructions; a table costs 1 KB.
_SOFTMAX_WITHOUT_TABLE = 64


def lower(graph: Graph, network: Network) -> Program:
    builder, live = Builder(), live_bytes(network)
    peak = max(live, default=0)
    for layer, occupied in zip(network.layers, live, strict=True):
        slot = layer.slot
        output = At(builder.buffer(slot.whole), slot.offset) if slot else At(builder.buffer(layer.output))
        strided = slot and layer.main and slot.pixel_bytes != layer.main.output.shape[-1]
        row_step = slot.pixel_bytes if slot and strided else 0
        builder.blocks.append(Block(layer.name, layer.operators, layer.output, [], output, row_step))
        builder.spare_bytes = peak - occupied + max(peak // 6, _LEAST_SCRATCH_BYTES)
        if layer.main is None:
            builder.look_up(layer.table, builder.at(layer.inputs[0]), output, layer.output.size)
        elif layer.kind in WEIGHTED:
            lower_weighted(builder, layer, output)
        else:
            _LOWERINGS[layer.kind](builder, layer, layer.main, output)
            if not is_identity(layer.table):
                builder.look_up(layer.table, output, output, layer.output.size)
    for tensor in network.outputs:
        if tensor.data is not None:  # A reshaped constant.
            builder.blocks.append(Block(f"constant_{tensor.index}", [], tensor))
            builder.copy(tensor, At(builder.buffer(tensor)), [(tensor.size, 1, 1)])
    inputs, outputs = ([builder.buffer(t) for t in tensors] for tensors in (graph.inputs, network.outputs))
    return Program(inputs, outputs, builder.blocks)


def _binary(builder: Builder, layer: Layer, operator: Operator, output: At) -> None:
    operands: list[Operand] = [
        (stored, seen.shape) for stored, seen in zip(layer.inputs, operator.inputs, strict=True)
    ]
    if layer.pool:
        side = int(operator.inputs[1].size > operator.inputs[0].size)
        pooled = At(Buffer(layer.pool.output.size))
        _pool_into(builder, layer.pool, layer.inputs[side], pooled)
        operands[side] = (pooled, layer.pool.output.shape)
        operands[1 - side] = (layer.inputs[1 - side], layer.pool.output.shape[-1:])
    lower_binary(builder, operator, operands, output)


def _pool(builder: Builder, layer: Layer, operator: Operator, output: At) -> None:
    _pool_into(builder, operator, layer.inputs[0], output)


def _pool_into(builder: Builder, operator: Operator, tensor: Tensor, output: At) -> None:
    source, window = builder.at(tensor), operator.window
    (images, height, width, channels), (rows, columns) = operator.inputs[0].shape, operator.output.shape[1:3]
    count = window.size[0] * window.size[1]
    along_width = images == height == window.size[0] == 1 and (columns == 1 or window.stride[1] == count)
    along_height = images == width == window.size[1] == 1 and (rows == 1 or window.stride[0] == count)
    unpadded = rows * columns * count <= height * width
    if operator.kind == "MAX_POOL_2D" and (along_width or along_height) and unpadded:
        fields = {
            "input": source,
            "output": output,
            "outer": rows * columns,
            "count": count,
            "inner": channels,
        }
        builder.call("efnn_reduce_max", "efnn_reduce_t", fields, may_overwrite=[source])
    else:
        kernel = "efnn_max_pool" if operator.kind == "MAX_POOL_2D" else "efnn_average_pool"
        builder.call(
            kernel, "efnn_pool_t", {"window": window_fields(operator), "input": source, "output": output}
        )


def _reduction(builder: Builder, layer: Layer, operator: Operator, output: At) -> None:
    tensor, source = operator.inputs[0], builder.at(layer.inputs[0])
    count = tensor.size // operator.output.size
    reduced = [axis for axis in operator.axes if tensor.shape[axis] > 1] or [0]
    inner = math.prod(tensor.shape[reduced[-1] + 1 :]) if count > 1 else tensor.size
    if math.prod(tensor.shape[reduced[0] : reduced[-1] + 1]) != count and count > 1:
        kept = [axis for axis in range(len(tensor.shape)) if axis not in reduced]
        gathered, inner = At(Buffer(tensor.size)), operator.output.size
        _permute(builder, source, tensor, (*reduced, *kept), gathered)
        source = gathered
    shape = {
        "input": source,
        "output": output,
        "outer": operator.output.size // inner,
        "count": count,
        "inner": inner,
    }
    if operator.kind == "REDUCE_MAX":
        builder.call("efnn_reduce_max", "efnn_reduce_t", shape, may_overwrite=[source])
        return
    fields = {"shape": shape, "multiplier": reduction_multiplier(operator)._asdict()}
    zero_points = {"offset": -tensor.zero_point * count, "zero_point": operator.output.zero_point}
    builder.call("efnn_reduce_sum", "efnn_reduce_sum_t", {**fields, **zero_points})


def _softmax(builder: Builder, layer: Layer, operator: Operator, output: At) -> None:
    source, count, (multiplier,) = (
        builder.at(layer.inputs[0]),
        operator.inputs[0].shape[-1],
        multipliers(operator),
    )
    fields = {
        "exponentials": exponentials(operator).astype(np.int32)
        if layer.output.size > _SOFTMAX_WITHOUT_TABLE
        else 0,
        "multiplier": multiplier._asdict(),
        "radius": min(input_radius(5, multiplier), 255),
        "input": source,
        "output": output,
        "rows": layer.output.size // count,
        "count": count,
    }
    builder.call("efnn_softmax", "efnn_softmax_t", fields, 4 * count, [source])


def _matmul(builder: Builder, layer: Layer, operator: Operator, output: At) -> None:
    batch = np.broadcast_shapes(*(tensor.shape[:-2] for tensor in operator.inputs))
    matrices, lines = {}, []
    for name, stored, tensor, transposed in zip(
        "ab", layer.inputs, operator.inputs, operator.transposed, strict=True
    ):
        height, width = tensor.shape[-2:]
        full, source = (*batch, height, width), builder.at(stored)
        if height * width < tensor.size < math.prod(full):
            repeated = At(Buffer(math.prod(full)))
            axes = zip(full, broadcast_steps(tensor.shape, full), steps_of(full), strict=True)
            builder.copy(source, repeated, list(axes))
            source = repeated
        in_rows = transposed == (name == "b")
        lines.append((height, width) if in_rows else (width, height))
        matrices[name] = {
            "input": source,
            "zero_point": tensor.zero_point,
            "batch_step": height * width if tensor.size > height * width else 0,
            "line_step": width if in_rows else 1,
            "depth_step": 1 if in_rows else width,
        }
    (rows, depth), (columns, _) = lines
    fields = {
        **matrices,
        "multiplier": multipliers(operator)[0]._asdict(),
        "output": output,
        "zero_point": operator.output.zero_point,
        "batches": math.prod(batch),
        "rows": rows,
        "columns": columns,
        "depth": depth,
    }
    builder.call("efnn_matmul", "efnn_matmul_t", fields, 4 * (rows + 4) * -(-depth // 2))


def _transpose(builder: Builder, layer: Layer, operator: Operator, output: At) -> None:
    _permute(builder, layer.inputs[0], operator.inputs[0], operator.axes, output)


def _permute(
    builder: Builder, source: Tensor | At, tensor: Tensor, axes: tuple[int, ...], output: At
) -> None:
    shape, steps = [tensor.shape[axis] for axis in axes], [steps_of(tensor.shape)[axis] for axis in axes]
    builder.copy(source, output, list(zip(shape, steps, steps_of(shape), strict=True)))


def _concatenation(builder: Builder, layer: Layer, operator: Operator, output: At) -> None:
    outer = math.prod(operator.output.shape[: operator.axes[0]])
    for index, tensor in enumerate(layer.inputs):
        run = tensor.size // outer
        if index not in layer.joined:
            builder.copy(tensor, output, [(outer, run, operator.output.size // outer), (run, 1, 1)])
        output += run


def _pad(builder: Builder, layer: Layer, operator: Operator, output: At) -> None:
    builder.fill(output, operator.fill)
    shape, steps = operator.inputs[0].shape, steps_of(operator.output.shape)
    start = sum(part.start * step for part, step in zip(operator.region, steps, strict=True))
    builder.copy(layer.inputs[0], output + start, list(zip(shape, steps_of(shape), steps, strict=True)))


def _slice(builder: Builder, layer: Layer, operator: Operator, output: At) -> None:
    parts = list(zip(operator.region, steps_of(operator.inputs[0].shape), strict=True))
    shape, steps = (
        [len(part) for part, _ in parts],
        [part.step * step * (len(part) > 1) for part, step in parts],
    )
    start = sum(part.start * step for part, step in parts)
    builder.copy(layer.inputs[0], output, list(zip(shape, steps, steps_of(shape), strict=True)), start)


_LOWERINGS: dict[str, Callable[[Builder, Layer, Operator, At], None]] = {
    **dict.fromkeys(BINARY, _binary),
    **dict.fromkeys(POOLS, _pool),
    **dict.fromkeys(REDUCTIONS, _reduction),
    **dict.fromkeys(("PAD", "PADV2"), _pad),
    **dict.fromkeys(("SLICE", "STRIDED_SLICE"), _slice),
    "BATCH_MATMUL": _matmul,
    "CONCATENATION": _concatenation,
    "SOFTMAX": _softmax,
    "TRANSPOSE": _transpose,
}
