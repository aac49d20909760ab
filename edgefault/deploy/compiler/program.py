"""The compiler's result before it has addresses or text: kernel calls on buffers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edgefault.graph import Operator, Tensor


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


@dataclass(eq=False)
class Buffer:
    """Kernels may read, and ignore, `before` and `after` bytes around it. Others may use those bytes."""

    size: int
    before: int = 0
    after: int = 4

    def __post_init__(self) -> None:
        self.size = round_up(self.size, 4)


@dataclass(frozen=True)
class At:
    """A place in the arena. It is written as its distance from `origin`, or from the start."""

    buffer: Buffer
    offset: int = 0
    origin: "At | None" = None

    def __add__(self, offset: int) -> "At":
        return At(self.buffer, self.offset + offset)


@dataclass(frozen=True)
class Struct:
    """A constant C struct. Fields hold numbers, symbols, places, arrays, dicts, or Structs to point at."""

    c_type: str
    fields: dict[str, Any]


@dataclass(eq=False)
class Step:
    kernel: str
    parameters: Struct
    reads: list[Buffer]
    writes: Buffer
    scratch: Buffer | None = None
    may_overwrite: tuple[Buffer, ...] = ()  # inputs at whose address the kernel can put its output


@dataclass(eq=False)
class Block:
    """The steps of one layer. Its result is in rows of the tensor's last axis, `row_step` bytes apart."""

    name: str
    operators: list[Operator]
    tensor: Tensor
    steps: list[Step] = field(default_factory=list)
    result: At | None = None
    row_step: int = 0

    def rows(self, stored: bytes) -> np.ndarray:
        """The result, out of the arena's bytes from `result` on."""
        width = self.tensor.shape[-1] if self.row_step else self.tensor.size
        shape, strides = (self.tensor.size // width, width), (self.row_step or width, 1)
        return np.ndarray(shape, np.int8, stored, strides=strides)


@dataclass
class Program:
    inputs: list[Buffer]
    outputs: list[Buffer]
    blocks: list[Block]

    @property
    def steps(self) -> list[Step]:
        return [step for block in self.blocks for step in block.steps]
