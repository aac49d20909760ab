"""Writes .tflite files operator by operator, so that tests need neither TensorFlow nor stored models."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
import tflite

OPTIONS = {
    "CONV_2D": "Conv2DOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "BATCH_MATMUL": "BatchMatMulOptions",
    **dict.fromkeys(("MAX_POOL_2D", "AVERAGE_POOL_2D"), "Pool2DOptions"),
    **dict.fromkeys(("MEAN", "SUM", "REDUCE_MAX"), "ReducerOptions"),
}
SAME, VALID = tflite.Padding.SAME, tflite.Padding.VALID


@dataclass(eq=False)
class Stored:
    index: int
    shape: tuple
    scales: list
    zero_point: int
    data: np.ndarray | None
    type: str
    name: str
    axis: int

    @property
    def scale(self):
        return self.scales[0]


class Writer:
    """Scales default to what keeps typical values in range. `rng` draws weights and zero points."""

    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)
        self.tensors, self.operators, self.inputs = [], [], []

    def tensor(self, shape, scale, zero_point=None, data=None, type="INT8", name=None, axis=0):
        if zero_point is None:
            zero_point = self.rng.choice([-128, 0, self.rng.integers(-60, 60), self.rng.integers(-128, 128)])
        scales, index = np.float32(scale).ravel().tolist(), len(self.tensors)
        shape = tuple(int(length) for length in shape)
        self.tensors.append(
            Stored(index, shape, scales, int(zero_point), data, type, name or f"t{index}", axis)
        )
        return self.tensors[-1]

    def input(self, *shape, scale=0.05, **more):
        self.inputs.append(self.tensor(shape, scale, **more))
        return self.inputs[-1]

    def constant(self, shape, scale=0.03):
        return self.tensor(shape, scale, data=self.rng.integers(-128, 128, shape, np.int8))

    def integers(self, values, scale=1):
        return self.tensor(np.shape(values), scale, 0, np.array(values, "<i4"), "INT32")

    def add(self, kind, inputs, output, **options):
        self.operators.append((kind, inputs, output, options))
        return output

    def like(self, x, shape):
        return self.tensor(shape, x.scale, x.zero_point)

    def _weighted(self, kind, x, weights, shape, gain, activation, per_channel, bias=True, **options):
        axis = 3 if kind == "DEPTHWISE_CONV_2D" else 0
        if isinstance(weights, tuple):
            weights = self.rng.integers(-127, 128, weights, np.int8)
        count = weights.shape[axis]
        scales = (
            self.rng.uniform(0.5, 1.5, count if per_channel else 1)
            * gain
            * np.sqrt(count / weights.size)
            / 100
        )
        inputs = [x, self.tensor(weights.shape, scales, 0, weights, axis=axis)]
        if bias is not False:
            values = self.rng.integers(-5000, 5000, count) if bias is True else bias
            inputs.append(self.integers(values, np.float32(x.scale) * np.float32(scales)))
        zero_point = -128 if activation and self.rng.random() < 0.7 else None
        output = self.tensor((*shape, count), x.scale, zero_point)
        return self.add(kind, inputs, output, FusedActivationFunction=activation, **options)

    def conv(self, x, filters, size, stride=(1, 1), padding=SAME, dilation=(1, 1), groups=1, **more):
        """`groups=0` makes it depthwise."""
        shape, options = _slide(x, size, stride, padding, dilation)
        options |= {"DilationHFactor": dilation[0], "DilationWFactor": dilation[1]}
        kind, weights = "CONV_2D", (filters, *size, x.shape[3] // max(groups, 1))
        if not groups:
            kind, weights, options["DepthMultiplier"] = (
                "DEPTHWISE_CONV_2D",
                (1, *size, filters),
                filters // x.shape[3],
            )
        more = {"weights": weights, "gain": 1, "activation": 0, "per_channel": True} | more
        return self._weighted(kind, x, shape=shape, **more, **options)

    def dense(self, x, units, **more):
        more = {"weights": (units, x.shape[-1]), "gain": 1, "activation": 0, "per_channel": True} | more
        return self._weighted("FULLY_CONNECTED", x, shape=x.shape[:-1], KeepNumDims=True, **more)

    def pool(self, kind, x, size, stride=None, padding=VALID, activation=0):
        shape, options = _slide(x, size, stride or size, padding, (1, 1))
        options |= {"FilterHeight": size[0], "FilterWidth": size[1], "FusedActivationFunction": activation}
        return self.add(kind, [x], self.like(x, (*shape, x.shape[3])), **options)

    def binary(self, kind, a, b, gain=None, activation=0):
        typical = 100 * a.scale * b.scale if kind == "MUL" else a.scale + b.scale
        scale = typical / (gain or self.rng.uniform(0.7, 1.5))
        output = self.tensor(np.broadcast_shapes(a.shape, b.shape), scale)
        return self.add(kind, [a, b], output, FusedActivationFunction=activation)

    def unary(self, kind, x, gain=1.3, **options):
        fixed = {"LOGISTIC": (1 / 256, -128), "SOFTMAX": (1 / 256, -128), "TANH": (1 / 128, 0)}
        fixed |= {"RELU6": (x.scale, x.zero_point), "RSQRT": (x.scale**-0.5 / 400, -128)}
        options = {"Beta": 1.0} | options if kind == "SOFTMAX" else options
        return self.add(kind, [x], self.tensor(x.shape, *fixed.get(kind, (x.scale / gain, None))), **options)

    def quantize_like(self, x, other):
        return self.add("QUANTIZE", [x], self.like(other, x.shape))

    def reduce(self, kind, x, axes, gain=1.3):
        shape = [1 if axis in axes else length for axis, length in enumerate(x.shape)]
        count = np.prod(x.shape) / np.prod(shape) if kind == "SUM" else 1
        output = self.like(x, shape) if kind == "REDUCE_MAX" else self.tensor(shape, x.scale * count / gain)
        return self.add(kind, [x, self.integers(axes)], output, KeepDims=True)

    def reshape(self, x, *shape):
        shape = np.empty(x.shape, bool).reshape(shape).shape
        return self.add("RESHAPE", [x, self.integers(shape)], self.like(x, shape))

    def transpose(self, x, axes):
        return self.add("TRANSPOSE", [x, self.integers(axes)], self.like(x, [x.shape[axis] for axis in axes]))

    def concatenate(self, parts, axis):
        shape = np.concatenate([np.empty(part.shape, bool) for part in parts], axis).shape
        return self.add("CONCATENATION", parts, self.like(parts[0], shape), Axis=axis)

    def matmul(self, a, b, adj_x=False, adj_y=False):
        left, right = (
            np.empty(t.shape, bool).swapaxes(-1, -2 if flip else -1) for t, flip in ((a, adj_x), (b, adj_y))
        )
        output = self.tensor((left @ right).shape, 100 * a.scale * b.scale * left.shape[-1] ** 0.7)
        return self.add("BATCH_MATMUL", [a, b], output, AdjX=adj_x, AdjY=adj_y)

    def write(self, *outputs):
        builder = flatbuffers.Builder()

        def table(name, /, **fields):
            getattr(tflite, f"{name}Start")(builder)
            for field, value in fields.items():
                getattr(tflite, f"{name}Add{field}")(builder, value)
            return builder.EndObject()

        def numbers(values, dtype="<i4"):
            return builder.CreateNumpyVector(np.array(values, dtype))

        def tables(offsets):
            builder.StartVector(4, len(offsets), 4)
            for offset in reversed(offsets):
                builder.PrependUOffsetTRelative(offset)
            return builder.EndVector()

        def indices(tensors):
            return numbers([tensor.index for tensor in tensors])

        buffers, tensors, operators = [table("Buffer")], [], []
        for t in self.tensors:
            if t.data is not None:
                builder.Prep(16, t.data.nbytes)
                buffers.append(table("Buffer", Data=builder.CreateByteVector(t.data.tobytes())))
            scales = {
                "Scale": numbers(t.scales, "<f4"),
                "ZeroPoint": numbers([t.zero_point] * len(t.scales), "<i8"),
            }
            fields = {"Quantization": table("QuantizationParameters", QuantizedDimension=t.axis, **scales)}
            fields |= {"Shape": numbers(t.shape), "Name": builder.CreateString(t.name)}
            buffer = 0 if t.data is None else len(buffers) - 1
            tensors.append(table("Tensor", Type=getattr(tflite.TensorType, t.type), Buffer=buffer, **fields))
        kinds = sorted({operator[0] for operator in self.operators})
        for kind, inputs, output, options in self.operators:
            fields = {
                "Inputs": indices(inputs),
                "Outputs": indices([output]),
                "OpcodeIndex": kinds.index(kind),
            }
            if options:
                name = OPTIONS.get(kind, kind.title().replace("_", "") + "Options")
                fields |= {
                    "BuiltinOptions": table(name, **options),
                    "BuiltinOptionsType": getattr(tflite.BuiltinOptions, name),
                }
            operators.append(table("Operator", **fields))
        codes = [getattr(tflite.BuiltinOperator, kind) for kind in kinds]
        codes = [
            table("OperatorCode", BuiltinCode=code, DeprecatedBuiltinCode=min(code, 127)) for code in codes
        ]
        ends = {"Inputs": indices(self.inputs), "Outputs": indices(outputs)}
        subgraphs = tables([table("SubGraph", Tensors=tables(tensors), Operators=tables(operators), **ends)])
        model = table(
            "Model", Version=3, OperatorCodes=tables(codes), Subgraphs=subgraphs, Buffers=tables(buffers)
        )
        builder.Finish(model, b"TFL3")
        return bytes(builder.Output())


def _slide(x, size, stride, padding, dilation):
    spans = [(n - 1) * step * (padding == VALID) for n, step in zip(size, dilation, strict=True)]
    lengths = [-(-(x.shape[1 + axis] - spans[axis]) // stride[axis]) for axis in (0, 1)]
    return (x.shape[0], *lengths), {"Padding": padding, "StrideH": stride[0], "StrideW": stride[1]}


def small_network(name=None):
    """A GLU with a pool, channel attention, a convolution and a classifier; two outputs."""
    net = Writer(1)
    x = net.input(1, 1, 64, 2, name=name, zero_point=3)
    value, gate = net.conv(x, 6, (1, 5)), net.unary("LOGISTIC", net.conv(x, 6, (1, 5)))
    x = net.pool("MAX_POOL_2D", net.binary("MUL", value, gate), (1, 2))
    gains = net.unary("LOGISTIC", net.dense(net.reduce("MEAN", x, [1, 2]), 6))
    x = net.conv(net.binary("MUL", x, gains), 8, (1, 3), (1, 2))
    scores = net.dense(net.reshape(x, 1, -1), 3)
    scores.name = name or scores.name
    return net.write(scores, x)


def random_inputs(graph, seed=0):
    """Flat at either end and at the zero point, then ever wider noise."""
    rng, arrays = np.random.default_rng(seed), []
    for tensor in graph.inputs:
        rows = [np.full(tensor.size, level) for level in (-128, 127, tensor.zero_point)]
        rows += [rng.normal(tensor.zero_point, spread, tensor.size) for spread in (4, 25, 60, 400)]
        arrays.append(np.clip(rows, -128, 127).astype(np.int8).reshape(-1, *tensor.example_shape))
    return arrays
