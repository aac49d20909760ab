"""Reads a .tflite, and refuses whatever could not run bit-exactly."""

import math
import struct
from typing import Any

import numpy as np
import tflite

from edgefault.errors import InputError
from edgefault.graph.model import Graph, Operator, Tensor
from edgefault.graph.operators import PARSERS, Parts, Refusal, check_scales, require

MAX_TENSOR_BYTES = 1 << 24
MAX_RANK = 6
# Keras emits these to compute a reshape's target. Every shape here is fixed, so they have no work to do.
_SHAPE_ARITHMETIC = ("SHAPE", "STRIDED_SLICE", "PACK")
_FROM_OPEN_BATCH = ("SPACE_TO_BATCH_ND", "GATHER", "REDUCE_PROD")
_FIXED_BATCH = "give the model's Input batch_size=1 and convert it again"
_KINDS = {code: name for name, code in vars(tflite.BuiltinOperator).items() if name.isupper()}
_TYPES = {code: name.lower() for name, code in vars(tflite.TensorType).items() if name.isupper()}
_OPTIONS = {code: name for name, code in vars(tflite.BuiltinOptions).items() if name.endswith("Options")}
_FULL_INT8 = (
    "convert with a representative data set, TFLITE_BUILTINS_INT8, and int8 as both "
    "inference_input_type and inference_output_type"
)


def read_graph(model: bytes, source: str = "the model") -> Graph:
    """`source` names the file in error messages."""
    if model[4:8] != b"TFL3":
        raise InputError(f"{source} is not a TensorFlow Lite file; give the .tflite that the converter wrote")
    try:
        return _Reader(model).graph()
    except Refusal as refusal:
        raise InputError(f"{source}: {refusal}") from None
    except (struct.error, IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
        # Flat buffers are not verified: a bad offset shows as one of these, wherever it is followed.
        raise InputError(f"{source} is damaged or cut short; convert the model again") from error


class _Reader:
    def __init__(self, model: bytes) -> None:
        self.model = tflite.Model.GetRootAs(model)
        require(self.model.SubgraphsLength() == 1, "control flow is not supported; unroll loops and branches")
        self.subgraph = self.model.Subgraphs(0)
        self.tensors: dict[int, Tensor] = {}

    def graph(self) -> Graph:
        inputs = tuple(self.tensor(index, "input") for index in _list(self.subgraph.InputsAsNumpy()))
        require(all(tensor.data is None for tensor in inputs), "an input is a constant; convert it again")
        ready, operators, kinds = set(inputs), [], set()
        for index in range(self.subgraph.OperatorsLength()):
            stored = self.subgraph.Operators(index)
            kind, outputs = self.kind(stored), _list(stored.OutputsAsNumpy())
            kinds.add(kind)
            if kind in _SHAPE_ARITHMETIC and _TYPES.get(self.stored_tensor(outputs[0]).Type()) == "int32":
                continue
            try:
                operator = self.operator(index, kind, stored)
                known = all(tensor in ready or tensor.data is not None for tensor in operator.inputs)
                require(known, "it reads a tensor that nothing has computed; convert the model again")
                fresh = operator.output not in ready and operator.output.data is None
                require(fresh, "its output already has a value; convert the model again")
            except Refusal as refusal:
                place = f" (output {_name(self.stored_tensor(outputs[0]))[:80]!r})" if outputs else ""
                raise Refusal(f"operator {index}, {kind}{place}: {refusal}") from None
            ready.add(operator.output)
            operators.append(operator)
        results = tuple(self.tensor(index, "output") for index in _list(self.subgraph.OutputsAsNumpy()))
        complete = inputs and results and ready.issuperset(results) and len(set(inputs)) == len(inputs)
        require(complete, "its inputs do not lead to its outputs; convert the model again")
        return Graph(inputs, results, tuple(operators), tuple(sorted(kinds)))

    def kind(self, operator: Any) -> str:
        if not 0 <= operator.OpcodeIndex() < self.model.OperatorCodesLength():
            raise IndexError
        code = self.model.OperatorCodes(operator.OpcodeIndex())
        if code.CustomCode():
            return f"custom operator {code.CustomCode().decode(errors='replace')[:80]!r}"
        number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
        return _KINDS.get(number, f"code {number}")

    def operator(self, index: int, kind: str, stored: Any) -> Operator:
        if kind not in PARSERS:
            raise Refusal(self.why_unsupported(kind, stored))
        operands = [at for at in _list(stored.InputsAsNumpy()) if at != -1]
        (output,) = _list(stored.OutputsAsNumpy())
        parts = Parts(
            index,
            kind,
            self.tensor(output, "output"),
            len(operands),
            tensor=lambda at: self.tensor(operands[at], "input"),
            weights=lambda axis: self.tensor(operands[1], "weight tensor", axis),
            integers=lambda at: self.integers(operands[at]),
            options=_options(stored),
        )
        operator = PARSERS[kind](parts)
        check_scales(operator)
        return operator

    def why_unsupported(self, kind: str, stored: Any) -> str:
        if kind in _FROM_OPEN_BATCH:
            return f"not supported. Keras emits it when the batch size is left open; {_FIXED_BATCH}"
        if kind != "DEQUANTIZE":
            return f"not supported; build the layer from {', '.join(sorted(PARSERS))}"
        operators = (self.subgraph.Operators(at) for at in range(self.subgraph.OperatorsLength()))
        for other in operators:
            if stored.Outputs(0) in _list(other.InputsAsNumpy()):
                return f"the converter left {self.kind(other)} in float; replace that layer"
        return f"the output is float; {_FULL_INT8}"

    def stored_tensor(self, index: int) -> Any:
        if not 0 <= index < self.subgraph.TensorsLength():
            raise IndexError
        return self.subgraph.Tensors(index)

    def tensor(self, index: int, role: str, channel_axis: int | None = None) -> Tensor:
        stored = self.stored_tensor(index)
        what, shape = f"{role} {_name(stored)[:80]!r}", tuple(_list(stored.ShapeAsNumpy()))
        kind = _TYPES.get(stored.Type(), "of an unknown type")
        require(kind == "int8", f"{what} is {kind}, not int8; {_FULL_INT8}")
        require(all(length > 0 for length in shape), f"{what} has shape {list(shape)}; give it a fixed size")
        small = math.prod(shape) <= MAX_TENSOR_BYTES and len(shape) <= MAX_RANK
        require(small, f"{what} has shape {list(shape)}; the limits are 16 MB and {MAX_RANK} axes")
        plain = stored.Sparsity() is None and not stored.IsVariable()
        require(plain, f"{what} is sparse or holds state; convert a dense, stateless model")
        quantization = stored.Quantization()
        scales = tuple(_list(quantization.ScaleAsNumpy())) if quantization else ()
        zero_points = _list(quantization.ZeroPointAsNumpy()) if quantization else []
        require(scales and zero_points, f"{what} has no scale; {_FULL_INT8}")
        sound = all(0 < scale < math.inf for scale in scales) and -128 <= zero_points[0] <= 127
        require(sound, f"{what} has an impossible scale or zero point; {_FULL_INT8}")
        if channel_axis is not None:
            require(not any(zero_points), f"{what} has a zero point; quantise weights symmetrically")
        if len(scales) > 1:
            per_channel = channel_axis is not None and quantization.QuantizedDimension() == channel_axis
            fits = per_channel and shape[channel_axis or 0] == len(scales)
            require(fits, f"{what} has several scales; only weights may, one per output channel")
        data = self.data(stored, np.int8, shape)
        return self.tensors.setdefault(
            index, Tensor(index, _name(stored), shape, scales, zero_points[0], data)
        )

    def integers(self, index: int) -> Tensor:
        """A bias, or axes, paddings and the like."""
        stored = self.stored_tensor(index)
        what, shape = f"input {_name(stored)[:80]!r}", tuple(_list(stored.ShapeAsNumpy()))
        kind = _TYPES.get(stored.Type(), "of an unknown type")
        require(kind == "int32", f"{what} is {kind}, not int32; {_FULL_INT8}")
        data = self.data(stored, "<i4", shape)
        require(data is not None, f"{what} must be a constant; {_FIXED_BATCH}")
        return self.tensors.setdefault(index, Tensor(index, _name(stored), shape, (1.0,), 0, data))

    def data(self, stored: Any, dtype: Any, shape: tuple[int, ...]) -> np.ndarray | None:
        if stored.Buffer() >= self.model.BuffersLength():
            raise IndexError
        buffer = self.model.Buffers(stored.Buffer())
        return buffer.DataAsNumpy().view(dtype).reshape(shape) if buffer.DataLength() else None


def _options(operator: Any) -> Any:
    table, name = operator.BuiltinOptions(), _OPTIONS.get(operator.BuiltinOptionsType())
    if table is None or name is None:
        return None
    options = getattr(tflite, name)()
    options.Init(table.Bytes, table.Pos)
    return options


def _name(tensor: Any) -> str:
    return (tensor.Name() or b"").decode(errors="replace")


def _list(vector: np.ndarray | int) -> list[Any]:
    return vector.tolist() if isinstance(vector, np.ndarray) else []  # An absent vector reads as 0.
