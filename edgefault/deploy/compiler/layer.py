"""A layer: one operator, with what has been fused into it."""

from dataclasses import dataclass, field

import numpy as np

from edgefault.graph import Operator, Tensor

IDENTITY = np.arange(-128, 128, dtype=np.int8)  #: Tables run from -128 to 127.


def then(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The table that applies one table and then another."""
    return second[first.astype(np.int16) + 128]


def is_identity(table: np.ndarray) -> bool:
    return np.array_equal(table, IDENTITY)


@dataclass(frozen=True)
class Slot:
    """A layer's place in a concatenation that it writes directly."""

    whole: Tensor
    offset: int
    pixel_bytes: int


@dataclass(eq=False)
class Layer:
    main: Operator | None  # None for a table alone
    operators: list[Operator]
    inputs: list[Tensor]  # as stored: a reshape is its input
    output: Tensor
    table: np.ndarray = field(default_factory=lambda: IDENTITY)  # of the result, or of a GLU's gate
    gate: Operator | None = None  # a GLU's second convolution
    merge: Operator | None = None  # a GLU's MUL, or the ADD or SUB of a skip connection
    main_side: int = 0  # the input of `merge` that `main` feeds
    pool: Operator | None = None  # after a convolution, or before a MUL
    slot: Slot | None = None
    joined: set[int] = field(default_factory=set)  # a concatenation's inputs that are already in place

    @property
    def kind(self) -> str:
        return self.main.kind if self.main else "TABLE"

    @property
    def name(self) -> str:
        operator = self.main or self.operators[-1]
        return f"{operator.kind.lower()}_{operator.index}"


@dataclass
class Network:
    layers: list[Layer]  # in the order in which they run
    outputs: list[Tensor]  # as stored
