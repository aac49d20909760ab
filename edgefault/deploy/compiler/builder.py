"""Collects the steps of a program, and gives each tensor its buffer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edgefault.deploy.compiler.program import At, Block, Buffer, Step, Struct
from edgefault.graph import Operator, Tensor


class Builder:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.spare_bytes = 0  # the scratch memory that the current layer can have
        self._buffers: dict[Tensor, Buffer] = {}

    def buffer(self, tensor: Tensor) -> Buffer:
        return self._buffers.setdefault(tensor, Buffer(tensor.size))

    def at(self, tensor: Tensor) -> At:
        """Where a tensor is in the arena. A constant is copied there first."""
        if tensor.data is None:
            return At(self.buffer(tensor))
        place = At(Buffer(tensor.size))
        self.copy(tensor, place, [(tensor.size, 1, 1)])
        return place

    def call(
        self,
        kernel: str,
        c_type: str,
        fields: dict[str, Any],
        scratch_bytes: int = 0,
        may_overwrite: Sequence[At] = (),
    ) -> None:
        """Every place among the fields is an input, but for the one called `output`."""
        scratch = Buffer(scratch_bytes) if scratch_bytes else None
        places = _places(fields)
        reads = [place.buffer for name, place in places if name != "output"]
        reusable = tuple(place.buffer for place in may_overwrite)
        parameters = Struct(c_type, {**fields, "scratch": At(scratch)} if scratch else fields)
        self.blocks[-1].steps.append(
            Step(kernel, parameters, reads, dict(places)["output"].buffer, scratch, reusable)
        )

    def copy(
        self, source: Tensor | At, output: At, axes: Sequence[tuple[int, int, int]], start: int = 0
    ) -> None:
        """`axes` are (length, input step, output step), outermost first."""
        merged = [(1, 1, 1)]  # The first is the run of neighbouring bytes.
        for length, input_step, output_step in reversed(axes):
            inner, inner_input, inner_output = merged[-1]
            if (input_step, output_step) == (inner * inner_input, inner * inner_output):
                merged[-1] = (inner * length, inner_input, inner_output)
            elif length > 1:
                merged.append((length, input_step, output_step))
        loops = sorted(merged[1:], reverse=True) or [(1, 0, 0)]
        fields = {"axes": np.array(loops, np.int32), "axis_count": len(loops), "run_bytes": merged[0][0]}
        if isinstance(source, Tensor) and source.data is not None:
            fields |= {"constant": source.data, "input": start}
        else:
            fields["input"] = (source if isinstance(source, At) else self.at(source)) + start
        self.call("efnn_copy", "efnn_copy_t", {**fields, "output": output})

    def fill(self, output: At, value: int) -> None:
        """The whole of a buffer."""
        self.call(
            "efnn_fill", "efnn_fill_t", {"output": output, "words": output.buffer.size // 4, "value": value}
        )

    def look_up(self, table: np.ndarray, source: At, output: At, count: int) -> None:
        fields = {"table": table, "input": source, "output": output, "count": count}
        self.call("efnn_lookup", "efnn_lookup_t", fields, may_overwrite=[source])


def _places(fields: dict[str, Any]) -> list[tuple[str, At]]:
    found = []
    for name, value in fields.items():
        if isinstance(value, At):
            found.append((name, value))
        elif isinstance(value, dict | Struct):
            found += _places(value.fields if isinstance(value, Struct) else value)
    return found


def steps_of(shape: Sequence[int]) -> list[int]:
    """The bytes between neighbours along each axis."""
    return [int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))]


def window_fields(operator: Operator) -> dict[str, int]:
    """An efnn_window. Each row of a dense layer is an image of one pixel."""
    shape, out = operator.inputs[0].shape, operator.output.shape[1:3]
    if operator.kind == "FULLY_CONNECTED":
        depth = operator.weights.shape[1]
        shape, out = (operator.inputs[0].size // depth, 1, 1, depth), (1, 1)
    fields = dict(zip(("images", "height", "width", "channels"), shape, strict=True))
    fields["out_height"], fields["out_width"] = out
    for name, pair in vars(operator.window).items():
        fields[f"{name}_y"], fields[f"{name}_x"] = pair
    return fields
