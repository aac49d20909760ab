"""What a network is made of. Operators have TFLite's names, and tensors its layout (NHWC)."""

import math
from dataclasses import dataclass, field

import numpy as np

RESHAPES = ("RESHAPE", "EXPAND_DIMS", "SQUEEZE")
WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
UNARY = ("LOGISTIC", "TANH", "RSQRT", "QUANTIZE", "RELU", "RELU6", "LEAKY_RELU")
BINARY = ("ADD", "SUB", "MUL")
POOLS = ("MAX_POOL_2D", "AVERAGE_POOL_2D")
REDUCTIONS = ("MEAN", "SUM", "REDUCE_MAX")


@dataclass(frozen=True, eq=False)
class Tensor:
    """real = scale * (stored - zero_point). Only weights have more than one scale: one per channel."""

    index: int
    name: str
    shape: tuple[int, ...]
    scales: tuple[float, ...]
    zero_point: int
    data: np.ndarray | None = field(default=None, repr=False)

    @property
    def scale(self) -> float:
        return self.scales[0]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def example_shape(self) -> tuple[int, ...]:
        """The shape without its batch axis of 1."""
        return self.shape[1:] if self.shape[:1] == (1,) else self.shape


@dataclass(frozen=True)
class Window:
    """How a convolution or a pool slides. Each field is (height, width)."""

    size: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    before: tuple[int, int] = (0, 0)  # padding above and to the left

    def span(self, axis: int) -> int:
        return (self.size[axis] - 1) * self.dilation[axis] + 1


@dataclass(frozen=True, eq=False)
class Operator:
    """`inputs` holds data, weights and biases. Axes, shapes and paddings have become the fields below."""

    index: int
    kind: str
    inputs: tuple[Tensor, ...]
    output: Tensor
    clamp: tuple[int, int] = (-128, 127)  # the fused activation
    window: Window = Window((1, 1))
    axes: tuple[int, ...] = ()  # reduced, joined, or in their new order
    factor: float = 1.0  # SOFTMAX's beta; LEAKY_RELU's alpha
    transposed: tuple[bool, bool] = (False, False)  # BATCH_MATMUL
    region: tuple[range, ...] = ()  # the part that a slice takes, or that a PAD's input fills
    fill: int = 0  # PAD

    @property
    def weights(self) -> np.ndarray:
        assert self.inputs[1].data is not None
        return self.inputs[1].data

    @property
    def biases(self) -> np.ndarray:
        stored = self.inputs[2].data if len(self.inputs) > 2 else None
        return (
            np.zeros(self.output.shape[-1], np.int64) if stored is None else stored.ravel().astype(np.int64)
        )

    @property
    def macs(self) -> int:
        if self.kind in WEIGHTED:
            return self.output.size * self.weights.size // self.output.shape[-1]
        if self.kind == "BATCH_MATMUL":
            return self.output.size * self.inputs[0].shape[-2 if self.transposed[0] else -1]
        return 0


@dataclass(frozen=True, eq=False)
class Graph:
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    operators: tuple[Operator, ...]
    #: Every kind in the file, with those that only work out shapes and so are not in `operators`.
    kinds: tuple[str, ...]

    @property
    def macs(self) -> int:
        return sum(operator.macs for operator in self.operators)

    @property
    def weight_bytes(self) -> int:
        """Weights, biases and other learnt constants."""
        tensors = {tensor for operator in self.operators for tensor in operator.inputs}
        return sum(tensor.data.nbytes for tensor in tensors if tensor.data is not None)
