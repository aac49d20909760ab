"""Kernels and packed weights for convolutions and dense layers."""

import math
from typing import Any

import numpy as np

from edgefault.deploy.compiler.builder import Builder, window_fields
from edgefault.deploy.compiler.channels import Channels, channels_of, pack_pairs, padded
from edgefault.deploy.compiler.elementwise import product_fields, sum_fields
from edgefault.deploy.compiler.layer import Layer, is_identity
from edgefault.deploy.compiler.program import At, Buffer, Struct, round_up
from edgefault.deploy.compiler.tiling import (
    Image,
    Tiling,
    choose_tiling,
    image_of,
    is_dense,
    is_tiled,
    pool_shape,
)
from edgefault.graph import Operator

_QUAD_ORDER = [0, 2, 1, 3]
_DENSE_UNITS_AT_ONCE = 128  # Each needs four bytes of scratch.
_DENSE_SPAN_STEPS = 128  # SAFE_STEPS in efnn_dense.c


def lower_weighted(builder: Builder, layer: Layer, output: At) -> None:
    operator = layer.main
    assert operator
    source = builder.at(layer.inputs[0])
    pixel_bytes = layer.slot.pixel_bytes if layer.slot else operator.output.shape[-1]
    fields = {"input": source, "output": output, "input_zero_point": operator.inputs[0].zero_point}

    if is_tiled(operator):
        _tiled(builder, layer, fields, pixel_bytes)
    elif is_dense(operator):
        _dense(builder, layer, fields, pixel_bytes)
    elif _is_depthwise(operator):
        _depthwise(builder, operator, fields)
        if not is_identity(layer.table):
            builder.look_up(layer.table, output, output, layer.output.size)
    else:
        requantization = channels_of(operator).requantization(layer.table, operator.output.zero_point)
        _direct(builder, operator, {**fields, "requantization": requantization})


def _tiled(builder: Builder, layer: Layer, fields: dict[str, Any], pixel_bytes: int) -> None:
    assert layer.main
    image, channels = image_of(layer.main), channels_of(layer.main)
    pool = pool_shape(layer.main, layer.pool) if layer.pool else (1, 1)
    assert image and pool
    if image.copy_before is not None:
        _pad_to_whole_rows(builder, layer.main, image, fields)
    if layer.gate:
        channels = channels.interleaved(channels_of(layer.gate))
    tiling = choose_tiling(image, pool, len(channels.weights), builder.spare_bytes)
    packed = channels.packable and channels.reach[1::2].max(initial=0) < 2**23
    requantization = channels.requantization(layer.table, (layer.gate or layer.main).output.zero_point)
    requantization["biases"] = 2 * padded(requantization["biases"], 2)
    finish, overwritten = (
        "any" if not channels.quick else "plain" if is_identity(layer.table) else "table",
        [],
    )
    if layer.merge and layer.gate:
        finish, requantization["table"] = "glu", layer.table
        fields["fused"] = Struct("efnn_product", product_fields(layer.merge, layer.main_side))
    elif layer.merge:
        finish, overwritten = "residual", [builder.at(layer.inputs[-1])]
        skip = At(overwritten[0].buffer, origin=fields["output"])
        residual = {"sum": sum_fields(layer.merge, layer.main_side), "from_output": skip}
        fields["fused"] = Struct("efnn_residual", residual)
    geometry = _geometry(tiling)
    _allow_overreach(fields["input"], tiling, geometry)
    fields |= geometry | {
        "widen": "efnn_widen_quads" if tiling.quads else "efnn_widen_pairs",
        "dot": "efnn_dot_packed" if packed else "efnn_dot_plain",
        "finish": f"efnn_finish_{finish}",
        "weights": _tiled_weights(channels, tiling, packed),
        "requantization": requantization,
        "channels": len(channels.weights),
        "out_pixel_bytes": pixel_bytes,
        "out_row_bytes": pixel_bytes * tiling.columns // pool[1],
        "pools_sums": int(pool != (1, 1) and not layer.gate),
    }
    builder.call("efnn_conv", "efnn_conv_t", fields, tiling.scratch_bytes, overwritten)


def _pad_to_whole_rows(builder: Builder, operator: Operator, image: Image, fields: dict[str, Any]) -> None:
    assert image.copy_before is not None
    copy, output = At(Buffer(math.prod(image.shape) * image.depth)), fields["output"].buffer
    builder.fill(copy, operator.inputs[0].zero_point)
    builder.copy(fields["input"], copy + image.copy_before * image.depth, [(operator.inputs[0].size, 1, 1)])
    fields["input"] = copy
    output.size = round_up(math.prod(image.out) * operator.output.shape[-1], 4)


def _geometry(tiling: Tiling) -> dict[str, int]:
    image = tiling.image
    depth, rows_apart = image.depth, tiling.pool[0] * image.stride[0]
    if tiling.one_run:
        place = {"height": 1, "row_bytes": image.shape[0] * depth, "row_step": 0, "rows_before": 0}
        place |= {"byte_step": rows_apart * depth, "column_step": 0, "bytes_before": image.before[0] * depth}
    else:
        place = {"height": image.shape[0], "row_bytes": image.shape[1] * depth}
        place |= {"row_step": rows_apart, "rows_before": image.before[0], "byte_step": 0}
        place |= {"column_step": image.stride[1] * depth, "bytes_before": image.before[1] * depth}
    named = ("runs", "run_bytes", "rows", "columns", "steps", "window_steps_apart", "lane_rows", "quads")
    return {
        **place,
        **{name: int(getattr(tiling, name)) for name in named},
        "used_bytes": tiling.run_bytes - tiling.window_run_bytes + tiling.window_run_values,
        "pool_rows": tiling.pool[0],
        "pool_columns": tiling.pool[1],
    }


def _allow_overreach(source: At, tiling: Tiling, geometry: dict[str, int]) -> None:
    """Strips are read whole, even where they hang over the edges of the input."""
    first = -geometry["rows_before"] * geometry["row_bytes"] - geometry["bytes_before"]
    down = (tiling.rows - tiling.lane_rows) * (
        geometry["row_step"] * geometry["row_bytes"] + geometry["byte_step"]
    )
    across = (tiling.columns - 1) * geometry["column_step"]
    end = first + down + across + (tiling.runs - 1) * geometry["row_bytes"] + tiling.run_bytes + 2
    source.buffer.before = max(source.buffer.before, -first)
    source.buffer.after = max(source.buffer.after, end - source.buffer.size)


def _tiled_weights(channels: Channels, tiling: Tiling, packed: bool) -> np.ndarray:
    runs = channels.weights.reshape(len(channels.weights), tiling.window_runs, tiling.window_run_values)
    runs = padded(runs, 2, 1, tiling.window_run_bytes)
    runs = _in_quad_order(runs) if tiling.quads else runs.reshape(len(runs), -1)
    return np.append(pack_pairs(runs, packed), np.uint32(0))  # The loop reads ahead.


def _in_quad_order(weights: np.ndarray) -> np.ndarray:
    return weights.reshape(len(weights), -1, 4)[..., _QUAD_ORDER].reshape(len(weights), -1)


def _dense(builder: Builder, layer: Layer, fields: dict[str, Any], pixel_bytes: int) -> None:
    assert layer.main
    every = channels_of(layer.main)
    units, _, _, depth = every.weights.shape
    for first in range(0, units, _DENSE_UNITS_AT_ONCE):
        channels = every.part(slice(first, first + _DENSE_UNITS_AT_ONCE))
        weights = padded(channels.weights[:, 0, 0], 4, 4)
        words = pack_pairs(_in_quad_order(weights), packed=True)
        fours, steps = words.reshape(len(words) // 2, 2, -1).transpose(0, 2, 1), words.shape[1]
        spans = [fours[:, at : at + _DENSE_SPAN_STEPS].ravel() for at in range(0, steps, _DENSE_SPAN_STEPS)]
        requantization = channels.requantization(layer.table, layer.main.output.zero_point)
        requantization["biases"] = padded(requantization["biases"], 4)
        part = {"weights": np.concatenate(spans), "requantization": requantization, "steps": steps}
        part |= {"units": len(channels.weights), "quick": int(channels.quick)}
        for row in range(layer.output.size // units):
            places = {
                "input": fields["input"] + row * depth,
                "output": fields["output"] + row * pixel_bytes + first,
            }
            builder.call("efnn_dense", "efnn_dense_t", fields | part | places, 4 * (steps + len(weights)))


def _is_depthwise(operator: Operator) -> bool:
    channels, source, window = channels_of(operator), operator.inputs[0], operator.window
    if operator.kind == "FULLY_CONNECTED" or channels.weights.shape[3] != 1:
        return False
    # Dilated taps could all step over an image that is smaller than their spacing.
    touches = all(window.size[a] == 1 or window.dilation[a] <= source.shape[1 + a] for a in (0, 1))
    return touches and channels.quick and len(channels.weights) == source.shape[3] >= 4


def _depthwise(builder: Builder, operator: Operator, fields: dict[str, Any]) -> None:
    channels = channels_of(operator)
    count, shifts = len(channels.weights), -channels.exponents
    fours = np.minimum(np.arange(0, count, 4), count - 4)[:, None] + np.arange(4)
    taps = 2 * channels.weights.reshape(count, -1).astype("<i2")[fours[:, _QUAD_ORDER]].transpose(0, 2, 1)
    quick = np.stack([channels.mantissas, (2 * operator.output.zero_point + 1) << (shifts - 1), shifts], 1)
    parts = (2 * channels.biases[fours], taps.astype("<i2", order="C").view("<i4"), quick[fours])
    groups = np.hstack([part.reshape(len(fours), -1) for part in parts]).astype(np.uint32)
    fields |= {"groups": groups, "window": window_fields(operator)}
    builder.call("efnn_depthwise", "efnn_depthwise_t", fields, 8 * taps.shape[1])


def _direct(builder: Builder, operator: Operator, fields: dict[str, Any]) -> None:
    weights = channels_of(operator).weights
    filters, depth = len(weights), weights.shape[3]
    fields |= {"weights": weights, "window": window_fields(operator), "filters": filters, "depth": depth}
    builder.call("efnn_conv_direct", "efnn_conv_direct_t", fields)
