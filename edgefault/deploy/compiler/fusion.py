"""Fuses layers where that changes no byte, and orders them to need little memory."""

import math
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np

from edgefault.deploy.compiler.channels import channels_of
from edgefault.deploy.compiler.elementwise import short_product, short_sum
from edgefault.deploy.compiler.layer import Layer, Network, Slot, is_identity, then
from edgefault.deploy.compiler.tables import fold_tables
from edgefault.deploy.compiler.tiling import is_dense, is_tiled, overruns, pool_shape
from edgefault.graph import Graph, Tensor
from edgefault.graph.model import BINARY

#: Given a layer, and for each input the layer that computes it for no other, returns the layers it absorbs
#: and the layer that takes their place.
Rule = Callable[[Layer, list[Layer | None]], tuple[list[Layer], Layer] | None]


# A fused sum is a few instructions a value slower. It has to save this much, within this share of the peak.
_WORTH_FUSING_BYTES, _CROWDED = 4096, 0.75


def fuse(graph: Graph) -> Network:
    network = fold_tables(graph)
    needed = set(_depth_first(network))
    network.layers = [layer for layer in network.layers if layer in needed]
    for rule in (_activation, _glu, _pool, _activation, _pool_before_scaling):
        _apply(rule, network)
    _apply(partial(_residual, _short_of_memory(network)), network)
    _apply(_join, network)
    orders = (network, Network(_depth_first(network), network.outputs))
    return min(orders, key=lambda order: max(live_bytes(order), default=0))


def _short_of_memory(network: Network) -> set[Layer]:
    live = live_bytes(network)
    crowded = (layer for layer, size in zip(network.layers, live, strict=True) if size > _CROWDED * max(live))
    return {layer for layer in crowded if layer.output.size >= _WORTH_FUSING_BYTES}


def _apply(rule: Rule, network: Network) -> None:
    uses = Counter([*network.outputs, *(tensor for layer in network.layers for tensor in layer.inputs)])
    kept: dict[Tensor, Layer] = {}
    for layer in network.layers:
        fused = rule(layer, [kept.get(tensor) if uses[tensor] == 1 else None for tensor in layer.inputs])
        absorbed, result = fused or ([], layer)
        parts = [*absorbed, layer]
        result.operators = sorted({op for part in parts for op in part.operators}, key=lambda op: op.index)
        for part in absorbed:
            del kept[part.output]
        result.output = layer.output
        kept[result.output] = result
    network.layers = list(kept.values())


def _is_quick_convolution(layer: Layer | None) -> bool:
    if not (layer and layer.main and is_tiled(layer.main)) or layer.merge or layer.pool:
        return False
    return channels_of(layer.main).quick and not overruns(layer.main)


def _is_flat(layer: Layer) -> bool:
    return all(tensor.size == layer.output.size for tensor in layer.inputs)


def _activation(layer: Layer, sources: list[Layer | None]) -> tuple[list[Layer], Layer] | None:
    source = sources[0]
    if layer.main or source is None or source.merge:
        return None
    source.table = then(source.table, layer.table)
    return [source], source


def _glu(layer: Layer, sources: list[Layer | None]) -> tuple[list[Layer], Layer] | None:
    """Two convolutions of one input, one through a table, multiplied."""
    if layer.kind != "MUL" or not (_is_flat(layer) and all(map(_is_quick_convolution, sources))):
        return None
    assert layer.main and sources[0] and sources[1]
    side = int(not is_identity(sources[0].table))
    value, gate = (sources[1], sources[0]) if side else (sources[0], sources[1])
    assert value.main and gate.main
    shapes = [
        (
            op.window,
            channels_of(op).weights.shape,
            op.inputs[0].shape,
            op.inputs[0].zero_point,
            op.output.shape,
        )
        for op in (value.main, gate.main)
    ]
    twins = value.inputs[0] is gate.inputs[0] and shapes[0] == shapes[1]
    plain = is_identity(value.table) and is_identity(layer.table)
    centred = layer.main.inputs[side].zero_point == value.main.output.zero_point
    if not (twins and plain and centred and short_product(layer.main)):
        return None
    value.gate, value.table, value.merge, value.main_side = gate.main, gate.table, layer.main, side
    return [value, gate], value


def _pool(layer: Layer, sources: list[Layer | None]) -> tuple[list[Layer], Layer] | None:
    """Requantising keeps values in order, so the pool can come first, if the table does so too."""
    source = sources[0]
    if layer.kind != "MAX_POOL_2D" or not (source and source.main and is_tiled(source.main)) or source.pool:
        return None
    assert layer.main
    shape = pool_shape(source.main, layer.main)
    if shape is None or not channels_of(source.main).ordered:
        return None
    if source.gate:
        if shape[1] > 1 or not is_identity(layer.table):
            return None
    elif np.any(np.diff(source.table.astype(int)) < 0):
        return None
    else:
        source.table = then(source.table, layer.table)
    source.pool = layer.main
    return [source], source


def _pool_before_scaling(layer: Layer, sources: list[Layer | None]) -> tuple[list[Layer], Layer] | None:
    """Attention scales each channel by a gain that is never negative, so it may scale the pooled values."""
    source = sources[0]
    if layer.kind != "MAX_POOL_2D" or not (source and source.main and source.kind == "MUL") or source.pool:
        return None
    assert layer.main
    image = layer.main.inputs[0]
    values, gains = sorted(source.main.inputs, key=lambda tensor: -tensor.size)
    per_channel = (
        gains.size == gains.shape[-1] == image.shape[-1] == values.shape[-1] if gains.shape else False
    )
    rising = gains.zero_point == -128 and short_product(source.main) and is_identity(source.table)
    if not (per_channel and rising and values.size == image.size > gains.size):
        return None
    source.pool, source.table = layer.main, layer.table
    return [source], source


def _residual(
    crowded: set[Layer], layer: Layer, sources: list[Layer | None]
) -> tuple[list[Layer], Layer] | None:
    """A convolution that adds its result into the skip connection needs no buffer of its own."""
    if layer.kind not in ("ADD", "SUB") or not (_is_flat(layer) and is_identity(layer.table)):
        return None
    assert layer.main
    for side, source in enumerate(sources):
        skip = layer.inputs[1 - side]
        if source and _is_quick_convolution(source) and is_identity(source.table) and short_sum(layer.main):
            if source not in crowded or skip is source.inputs[0] or skip.data is not None:
                continue
            source.merge, source.main_side = layer.main, side
            source.inputs = [*source.inputs, skip]
            return [source], source
    return None


def _join(layer: Layer, sources: list[Layer | None]) -> None:
    """Lets convolutions and dense layers write straight into a concatenation."""
    if layer.kind != "CONCATENATION":
        return
    assert layer.main
    whole, (axis,) = layer.main.output, layer.main.axes
    outer, offset = math.prod(whole.shape[:axis]), 0
    for index, (part, source) in enumerate(zip(layer.main.inputs, sources, strict=True)):
        if source and source.main and (is_tiled(source.main) or is_dense(source.main)):
            width = source.main.output.shape[-1]
            movable = (source.gate or not source.merge) and not overruns(source.main)
            if movable and width == part.shape[-1] and (outer == 1 or axis == len(whole.shape) - 1):
                source.slot = Slot(layer.output, offset, width if outer == 1 else whole.shape[-1])
                layer.joined.add(index)
        offset += part.size // outer


def _depth_first(network: Network) -> list[Layer]:
    """The layers that the outputs need, each branch finished before the next starts."""
    makers = {layer.output: layer for layer in network.layers}
    order: dict[Layer, None] = {}
    stack = [makers[tensor] for tensor in reversed(network.outputs) if tensor in makers]
    while stack:
        waiting = [makers[t] for t in stack[-1].inputs if t in makers and makers[t] not in order]
        if waiting:
            stack.append(waiting[0])
        else:
            order[stack.pop()] = None
    return list(order)


def live_bytes(network: Network) -> list[int]:
    """Roughly what the tensors occupy while each layer runs."""
    end = len(network.layers)
    stored = {layer.output: layer.slot.whole for layer in network.layers if layer.slot}
    first: dict[Tensor, int] = {}
    last: dict[Tensor, int] = {}
    for index, layer in enumerate(network.layers):
        first.setdefault(stored.get(layer.output, layer.output), index)
        last.update({stored.get(t, t): index for t in (*layer.inputs, layer.output) if t.data is None})
    last.update(dict.fromkeys(network.outputs, end))
    live = np.zeros(end, int)
    for tensor, index in last.items():
        live[first.get(tensor, 0) : index + 1] += tensor.size
    for index, layer in enumerate(network.layers):
        skips = layer.inputs[-1:] if layer.merge and not layer.gate else []
        reusable = layer.inputs if layer.kind in (*BINARY, "TABLE", "SOFTMAX") else skips
        if any(last.get(tensor) == index and tensor.size >= layer.output.size for tensor in reusable):
            live[index] -= layer.output.size
    return live.tolist()
