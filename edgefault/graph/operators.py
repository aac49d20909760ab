"""One parser per supported operator. Each checks the shapes, so that no kernel can leave its tensors."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tflite import ActivationFunctionType as Activation
from tflite import Padding

from edgefault.graph.model import BINARY, POOLS, REDUCTIONS, RESHAPES, UNARY, Operator, Tensor, Window
from edgefault.graph.quantization import quantize, real_factors

_AGAIN = "convert the model again"
_ACTIVATION_RANGES = {
    Activation.RELU: (0.0, math.inf),
    Activation.RELU6: (0.0, 6.0),
    Activation.RELU_N1_TO_1: (-1.0, 1.0),
}


class Refusal(Exception):
    """A cause and a remedy. The reader adds the file and the place."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Refusal(otherwise)


@dataclass
class Parts:
    """An operator as stored. Its inputs are read on demand, since only its parser knows their roles."""

    index: int
    kind: str
    output: Tensor
    count: int
    tensor: Callable[[int], Tensor]
    weights: Callable[[int], Tensor]  # takes the axis of the output channels
    integers: Callable[[int], Tensor]
    options: Any

    def values(self, at: int) -> list[int]:
        return np.ravel(self.integers(at).data).tolist()  # type: ignore[arg-type]

    def build(self, inputs: Sequence[Tensor], shape: Sequence[int], **fields: Any) -> Operator:
        """`shape` is what the inputs give. The converter may drop or add axes of length 1."""
        stated = self.output.shape
        same = [n for n in shape if n != 1] == [n for n in stated if n != 1]
        require(same, f"its output should have shape {list(shape)}, not {list(stated)}; {_AGAIN}")
        return Operator(self.index, self.kind, tuple(inputs), self.output, self._clamp(), **fields)

    def _clamp(self) -> tuple[int, int]:
        activation = getattr(self.options, "FusedActivationFunction", lambda: Activation.NONE)()
        if activation == Activation.NONE:
            return (-128, 127)
        known = activation in _ACTIVATION_RANGES and self.kind != "CONCATENATION"
        require(known, "its fused activation is not supported; make the activation a layer of its own")
        low, high = _ACTIVATION_RANGES[activation]
        return quantize(low, self.output), quantize(high, self.output)


def check_scales(operator: Operator) -> None:
    """Refuse the scales on which TFLite Micro aborts, or shifts by more than a word."""
    factors = real_factors(operator)
    if operator.kind in ("ADD", "SUB"):
        sound = factors[2] < 1 - 2**-32
    else:
        sound = max(factors, default=0) < (
            2**31 if operator.kind in ("SOFTMAX", "LOGISTIC", "TANH") else 2**30
        )
    require(
        sound and (operator.kind != "SOFTMAX" or factors[0] > 1),
        f"its scales are too far apart (input {operator.inputs[0].scale:.3g}, output "
        f"{operator.output.scale:.3g}); a layer is probably dead, so retrain it or widen its range",
    )


def _same_scale(parts: Parts, tensor: Tensor) -> Tensor:
    close = math.isclose(tensor.scale, parts.output.scale, abs_tol=1e-6 * (parts.kind in POOLS), rel_tol=0)
    same = close and tensor.zero_point == parts.output.zero_point
    require(same, "its input and output must share one scale and zero point; put a QUANTIZE between them")
    return tensor


def _window(parts: Parts, image: Tensor, size: tuple[int, int]) -> tuple[Window, list[int]]:
    """The window, and the output's batch, height and width."""
    options = parts.options
    stride = (options.StrideH(), options.StrideW())
    dilation = (1, 1) if parts.kind in POOLS else (options.DilationHFactor(), options.DilationWFactor())
    sound = len(image.shape) == 4 and all(0 < value < 1 << 15 for value in (*size, *stride, *dilation))
    require(sound, f"its window or the rank of its input is impossible; {_AGAIN}")
    lengths, before = [], []
    for axis, length in enumerate(image.shape[1:3]):
        span = Window(size, stride, dilation).span(axis)
        positions = length if options.Padding() == Padding.SAME else length - span + 1
        lengths.append(-(-positions // stride[axis]))
        before.append(max((lengths[-1] - 1) * stride[axis] + span - length, 0) // 2)
    shape = [image.shape[0], *lengths]
    require(tuple(shape) == parts.output.shape[:-1], f"its window does not give its output; {_AGAIN}")
    return Window(size, stride, dilation, (before[0], before[1])), shape


def _learnt(parts: Parts, rank: int, channel_axis: int) -> list[Tensor]:
    """The weights, and the bias if there is one."""
    weights = parts.weights(channel_axis)
    require(weights.data is not None, "its weights must be constants; use BATCH_MATMUL for computed ones")
    biases = [parts.integers(2)] if parts.count > 2 else []
    channels = {weights.shape[channel_axis], parts.output.shape[-1], *(bias.size for bias in biases)}
    require(len(weights.shape) == rank and len(channels) == 1, f"its weights do not fit it; {_AGAIN}")
    return [weights, *biases]


def _convolution(parts: Parts) -> Operator:
    image, depthwise = parts.tensor(0), parts.kind == "DEPTHWISE_CONV_2D"
    learnt = _learnt(parts, 4, 3 if depthwise else 0)
    filters, height, width, depth = learnt[0].shape
    window, shape = _window(parts, image, (height, width))
    if depthwise:
        fits = filters == 1 and depth % image.shape[3] == 0
    else:
        fits = image.shape[3] % depth == 0 and filters % (image.shape[3] // depth) == 0
    require(fits, f"its weights do not fit its input; {_AGAIN}")
    return parts.build([image, *learnt], [*shape, depth if depthwise else filters], window=window)


def _fully_connected(parts: Parts) -> Operator:
    rows, learnt = parts.tensor(0), _learnt(parts, 2, 0)
    units, depth = learnt[0].shape
    plain = parts.options is None or parts.options.WeightsFormat() == 0
    fits = rows.size * units == parts.output.size * depth
    require(plain and fits, f"its weights do not fit its input; {_AGAIN}")
    return parts.build([rows, *learnt], parts.output.shape)


def _batch_matmul(parts: Parts) -> Operator:
    inputs = [parts.tensor(0), parts.tensor(1)]
    transposed = (bool(parts.options.AdjX()), bool(parts.options.AdjY()))
    (rows, depth), (other, columns) = (
        tensor.shape[-2:][:: -1 if flip else 1] for tensor, flip in zip(inputs, transposed, strict=True)
    )
    require(depth == other, f"its matrices do not fit each other; {_AGAIN}")
    batch = np.broadcast_shapes(inputs[0].shape[:-2], inputs[1].shape[:-2])
    return parts.build(inputs, [*batch, rows, columns], transposed=transposed)


def _pool(parts: Parts) -> Operator:
    image = _same_scale(parts, parts.tensor(0))
    window, shape = _window(parts, image, (parts.options.FilterHeight(), parts.options.FilterWidth()))
    return parts.build([image], [*shape, image.shape[3]], window=window)


def _reduction(parts: Parts) -> Operator:
    tensor = _same_scale(parts, parts.tensor(0)) if parts.kind == "REDUCE_MAX" else parts.tensor(0)
    axes = tuple(sorted({range(len(tensor.shape))[axis] for axis in parts.values(1)}))
    return parts.build([tensor], [n for axis, n in enumerate(tensor.shape) if axis not in axes], axes=axes)


def _unary(parts: Parts) -> Operator:
    tensor, out = parts.tensor(0), parts.output
    fixed = parts.kind in ("LOGISTIC", "SOFTMAX")
    require(not fixed or out.zero_point == -128, f"its output must have the zero point -128; {_AGAIN}")
    factor = 1.0
    if parts.kind == "SOFTMAX":
        require(out.scale == 1 / 256, f"its output must have the scale 1/256; {_AGAIN}")
        require(tensor.shape[-1] < 4096, "it has more than 4095 classes, which overflows; use fewer")
        factor = parts.options.Beta()
    elif parts.kind == "LEAKY_RELU":
        factor = parts.options.Alpha()
    require(math.isfinite(factor), f"its factor is not a number; {_AGAIN}")
    return parts.build([tensor], tensor.shape, factor=factor)


def _binary(parts: Parts) -> Operator:
    a, b = parts.tensor(0), parts.tensor(1)
    return parts.build([a, b], np.broadcast_shapes(a.shape, b.shape))


def _reshape(parts: Parts) -> Operator:
    require(parts.tensor(0).size == parts.output.size, f"it changes the number of values; {_AGAIN}")
    return parts.build([parts.tensor(0)], parts.output.shape)


def _transpose(parts: Parts) -> Operator:
    tensor, axes = parts.tensor(0), parts.values(1)
    require(sorted(axes) == list(range(len(tensor.shape))), f"its axes are no permutation; {_AGAIN}")
    return parts.build([tensor], [tensor.shape[axis] for axis in axes], axes=tuple(axes))


def _concatenation(parts: Parts) -> Operator:
    inputs = [_same_scale(parts, parts.tensor(at)) for at in range(parts.count)]
    shape = list(parts.output.shape)
    axis = range(len(shape))[parts.options.Axis()]
    fits = all([*t.shape[:axis], shape[axis], *t.shape[axis + 1 :]] == shape for t in inputs)
    require(fits, f"its inputs differ in shape; {_AGAIN}")
    shape[axis] = sum(tensor.shape[axis] for tensor in inputs)
    return parts.build(inputs, shape, axes=(axis,))


def _pad(parts: Parts) -> Operator:
    tensor, paddings = parts.tensor(0), parts.values(1)
    require(min(paddings) >= 0, f"its padding is negative; {_AGAIN}")
    fill = parts.output.zero_point
    if parts.count > 2:
        value = parts.tensor(2).data
        require(value is not None, "its fill value must be a constant; pad with a number")
        fill = np.asarray(value).item()
    axes = list(zip(paddings[::2], tensor.shape, paddings[1::2], strict=True))
    region = tuple(range(before, before + length) for before, length, _ in axes)
    shape = tuple(sum(axis) for axis in axes)
    require(shape == parts.output.shape, f"its padding does not give its output; {_AGAIN}")
    return parts.build([tensor], shape, region=region, fill=fill)


def _slice(parts: Parts) -> Operator:
    tensor, options, region = parts.tensor(0), parts.options, []
    for axis, (length, start, end) in enumerate(
        zip(tensor.shape, parts.values(1), parts.values(2), strict=True)
    ):
        if parts.kind == "SLICE":
            region.append(range(length)[start : None if end < 0 else start + end])
            continue
        simple = not (options.EllipsisMask() or options.NewAxisMask() or options.Offset())
        require(simple, "ellipses and new axes are not supported; slice each axis, then reshape")
        first = None if options.BeginMask() >> axis & 1 else start
        last = None if options.EndMask() >> axis & 1 else end
        if options.ShrinkAxisMask() >> axis & 1:
            region.append(range(length)[first:][:1])
        else:
            region.append(range(length)[first : last : parts.values(3)[axis]])
    return parts.build([tensor], [len(taken) for taken in region], region=tuple(region))


PARSERS: dict[str, Callable[[Parts], Operator]] = {
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D"), _convolution),
    **dict.fromkeys(POOLS, _pool),
    **dict.fromkeys(REDUCTIONS, _reduction),
    **dict.fromkeys((*UNARY, "SOFTMAX"), _unary),
    **dict.fromkeys(BINARY, _binary),
    **dict.fromkeys(RESHAPES, _reshape),
    **dict.fromkeys(("PAD", "PADV2"), _pad),
    **dict.fromkeys(("SLICE", "STRIDED_SLICE"), _slice),
    "FULLY_CONNECTED": _fully_connected,
    "BATCH_MATMUL": _batch_matmul,
    "TRANSPOSE": _transpose,
    "CONCATENATION": _concatenation,
}
