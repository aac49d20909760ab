"""The weights and multipliers of a layer's output channels, with proven limits on their sums."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from edgefault.deploy.compiler.layer import is_identity
from edgefault.graph import Operator
from edgefault.graph.quantization import multipliers
from edgefault.reference.operators.fixed_point import rescale

QUICK_EXPONENTS = range(-23, 0)  # what efnn_quick takes


@dataclass(frozen=True)
class Channels:
    """Each array has one entry for each output channel."""

    weights: np.ndarray  # (channel, y, x, depth)
    biases: np.ndarray
    mantissas: np.ndarray
    exponents: np.ndarray
    reach: np.ndarray  # the largest size of a sum, without its bias

    @property
    def doubles(self) -> bool:
        """Whether twice any sum fits 32 bits."""
        return bool(np.all(self.reach + abs(self.biases) < 2**30))

    @property
    def ordered(self) -> bool:
        """Whether a larger sum never gives a smaller output, as it can when a left shift wraps."""
        return bool(np.all((self.reach + abs(self.biases)) * 2.0 ** np.maximum(self.exponents, 0) < 2**30))

    @property
    def quick(self) -> bool:
        return self.doubles and bool(np.isin(self.exponents, QUICK_EXPONENTS).all())

    @property
    def packable(self) -> bool:
        """Whether 256 * second + first fits an int16 for every pair of channels."""
        return bool(self.weights[1::2].min(initial=0) > -128)

    def part(self, which: slice) -> "Channels":
        return Channels(*(array[which] for array in vars(self).values()))

    def interleaved(self, other: "Channels") -> "Channels":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Channels(*(np.stack(pair, 1).reshape(-1, *pair[0].shape[1:]) for pair in pairs))

    def requantization(self, table: np.ndarray, zero_point: int) -> dict[str, Any]:
        """An efnn_requantization."""
        return {
            "biases": self.biases.astype(np.int32),
            "mantissas": self.mantissas.astype(np.int32),
            "exponents": self.exponents.astype(np.int8),
            "table": 0 if is_identity(table) else table,
            "zero_point": zero_point,
        }


@lru_cache(maxsize=1024)
def channels_of(operator: Operator) -> Channels:
    weights = operator.weights
    if operator.kind == "FULLY_CONNECTED":
        weights = weights[:, None, None, :]
    elif operator.kind == "DEPTHWISE_CONV_2D":
        weights = weights.transpose(3, 1, 2, 0)
    depth = operator.inputs[0].shape[-1]
    # efnn_depthwise takes one filter for each of four or more channels. With a few channels otherwise, an
    # ordinary convolution whose other weights are zero is the quicker.
    if (
        operator.kind != "FULLY_CONNECTED"
        and weights.shape[3] == 1
        and depth <= 8
        and not len(weights) == depth >= 4
    ):
        weights = weights * np.eye(depth, dtype=np.int8).repeat(len(weights) // depth, 0)[:, None, None]
    mantissas, exponents = np.array(multipliers(operator)).T
    biases, zero_in, zero_out = operator.biases, operator.inputs[0].zero_point, operator.output.zero_point
    flat = weights.reshape(len(weights), -1)
    positive, negative = flat.clip(0, None).sum(1, np.int64), -flat.clip(None, 0).sum(1, np.int64)
    lowest = -positive * (128 + zero_in) - negative * (127 - zero_in)
    highest = positive * (127 - zero_in) + negative * (128 + zero_in)
    reach = np.maximum(-lowest, highest)

    # A dead channel has a tiny scale and a huge bias. Restated as the constant that it is, it leaves its
    # layer on the quick kernels.
    low, high = (
        np.clip(rescale(end + biases, mantissas, exponents) + zero_out, -128, 127)
        for end in (lowest, highest)
    )
    size = reach + abs(biases)
    awkward = (exponents < QUICK_EXPONENTS.start) | (size >= 2**30)
    dead = awkward & (low == high) & (exponents <= 0) & (size < 2**31 - 256)
    return Channels(
        np.where(dead[:, None, None, None], np.int8(0), weights),
        np.where(dead, 4 * (low - zero_out), biases),
        np.where(dead, 2**30, mantissas),
        np.where(dead, -1, exponents),
        np.where(dead, 0, reach),
    )


def pack_pairs(weights: np.ndarray, packed: bool) -> np.ndarray:
    """From (channel, value), both even in number, to words of (pair of channels, step). See efnn_dot.c."""
    first, second = weights[0::2].astype(np.int16), weights[1::2].astype(np.int16)
    halves = second * 256 + (first if packed else first & 0xFF)
    return np.ascontiguousarray(halves, "<i2").view("<u4")


def padded(array: np.ndarray, *multiples: int) -> np.ndarray:
    """With zeros at the end of each axis, up to a multiple."""
    return np.pad(array, [(0, -length % step) for length, step in zip(array.shape, multiples, strict=True)])
