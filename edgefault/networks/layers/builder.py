"""Builds a network at any widths, and remembers which channels each weight belongs to, for pruning."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import tf_keras as keras

from edgefault.networks.layers.keras_layers import Dropout, Learned, Operation, Prototypes

Tensor = Any
Layout = tuple[tuple[str | None, int], ...]
"""A channel axis as runs of channels: the group that each is pruned with, if any, and its length."""


@dataclass(frozen=True)
class Wiring:
    """The channels on a layer's input and output axes, and the layers that fold into it."""

    inputs: Layout
    outputs: Layout
    normalisation: str | None = None
    gate: str | None = None


class Builder:
    """A group is a set of channels that are pruned together; `widths` says how many each has.

    While training, a grouped convolution or dense layer is followed by batch normalisation and by its group's
    gate, one factor per channel. In the `folded` form that is quantised and stored, both are in its weights.
    """

    def __init__(self, widths: dict[str, int], *, folded: bool) -> None:
        self.widths, self.folded = widths, folded
        self.wiring: dict[str, Wiring] = {}
        self.gates: dict[str, Learned] = {}
        self._layouts: dict[Any, Layout] = {}
        self._scopes: list[str] = []
        self._uses: Counter[str] = Counter()

    @contextmanager
    def scope(self, name: str) -> Iterator[None]:
        """Prefixes the names of the layers made inside. Names reach the .tflite and the profile."""
        self._scopes.append(name)
        yield
        self._scopes.pop()

    def input(self, name: str, shape: tuple[int, ...]) -> Tensor:
        return keras.Input(shape, name=name)

    def conv(
        self,
        x: Tensor,
        channels: str | int,
        kernel: tuple[int, int],
        stride: tuple[int, int] = (1, 1),
        *,
        relu: bool = False,
        gated: bool = True,
    ) -> Tensor:
        """`channels` is a group or a fixed number. Without `gated`, the layer only follows its group."""
        return self._weighted(keras.layers.Conv2D, "conv", x, channels, relu, gated, kernel, stride, "same")

    def dense(self, x: Tensor, channels: str | int, *, relu: bool = False, gated: bool = True) -> Tensor:
        return self._weighted(keras.layers.Dense, "dense", x, channels, relu, gated)

    def prototypes(self, x: Tensor, classes: int) -> Tensor:
        """`x` must not be pruned: its lost channels would still count in the distances."""
        make = keras.layers.Dense if self.folded else Prototypes
        return self._weighted(make, "prototypes", x, classes, False, False)

    def learned(self, kind: str, x: Tensor, start: str, axes: int = 1) -> Tensor:
        layer = Learned(kind, start, axes, name=self._name("learned"))
        self.wiring[layer.name] = Wiring((), self._layout(x))
        return self._laid_out(layer(x), self._layout(x))

    def dropout(self, x: Tensor, rate: float) -> Tensor:
        if self.folded or not rate:
            return x
        return self._laid_out(Dropout(rate, name=self._name("dropout"))(x), self._layout(x))

    def op(self, kind: str, *inputs: Tensor, **arguments: Any) -> Tensor:
        """One of `keras_layers.OPERATIONS`."""
        y = Operation(kind, arguments, name=self._name(kind))(list(inputs) if len(inputs) > 1 else inputs[0])
        layout, repeats = self._layout(inputs[0]), y.shape[-1] / inputs[0].shape[-1]
        if kind == "concat":
            layout = tuple(run for x in inputs for run in self._layout(x))
        elif kind == "reshape" and repeats.is_integer():
            layout *= int(repeats)
        elif repeats != 1 or kind in ("matmul", "transpose"):
            return y
        return self._laid_out(y, layout)

    def _weighted(
        self, make: Any, kind: str, x: Tensor, channels: str | int, relu: bool, gated: bool, *shape: Any
    ) -> Tensor:
        group, width = (channels, self.widths[channels]) if isinstance(channels, str) else (None, channels)
        name, layout = self._name(kind), ((group, width),)
        if self.folded or group is None or not gated:
            self.wiring[name] = Wiring(self._layout(x), layout)
            return self._laid_out(
                make(width, *shape, activation="relu" if relu else None, name=name)(x), layout
            )
        if group not in self.gates:
            self.gates[group] = Learned("multiply", "ones", name=f"{group}_gate")
        self.wiring[name] = Wiring(self._layout(x), layout, f"{name}_norm", self.gates[group].name)
        y = make(width, *shape, use_bias=False, name=name)(x)
        y = keras.layers.BatchNormalization(momentum=0.95, scale=False, name=f"{name}_norm")(y)
        y = self.gates[group](y)
        return self._laid_out(keras.layers.ReLU(name=f"{name}_relu")(y) if relu else y, layout)

    def _name(self, kind: str) -> str:
        name = "_".join([*self._scopes, kind])
        self._uses[name] += 1
        return name if self._uses[name] == 1 else f"{name}{self._uses[name]}"

    def _layout(self, x: Tensor) -> Layout:
        return self._layouts.get(x.ref(), ((None, x.shape[-1]),))

    def _laid_out(self, x: Tensor, layout: Layout) -> Tensor:
        self._layouts[x.ref()] = layout
        return x


Design = Callable[[Builder], tuple[list[Tensor], list[Tensor]]]
"""Lays a network out, and returns its inputs and outputs in the order that the .tflite will have."""


@dataclass(frozen=True)
class Network:
    design: Design
    builder: Builder
    model: Any

    @classmethod
    def build(cls, design: Design, widths: dict[str, int], *, folded: bool) -> "Network":
        builder = Builder(widths, folded=folded)
        return cls(design, builder, keras.Model(*design(builder), name="network"))
