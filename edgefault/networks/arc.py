"""TDDA-CNN: a branch each for the waveform, its spectrum and its rate of change."""

from collections.abc import Callable
from dataclasses import dataclass

from edgefault.networks.layers.builder import Builder, Tensor
from edgefault.networks.layers.tdda import tdda
from edgefault.reference.arc.score import POINTS

# Kernel, stride and pooling.
_PAPER_BLOCKS = ((3, 1, 2), (3, 1, 2), (3, 1, 1))


@dataclass(frozen=True)
class TddaCnn:
    """Outputs: the logits of normal and arc, then each branch's embedding."""

    shapes: dict[str, tuple[int, int]]
    compact: bool
    stride: int
    attention: Callable[[Builder, Tensor, str, int], Tensor] | None = tdda
    """This and `branches` are for the paper's ablations."""
    branches: tuple[str, ...] = ("time", "spectrum", "rate")

    def __call__(self, net: Builder) -> tuple[list[Tensor], list[Tensor]]:
        inputs = [net.input(name, (1, *shape)) for name, shape in self.shapes.items()]
        named = dict(zip(self.shapes, inputs, strict=True))
        embeddings = [self._branch(net, name, named[name]) for name in self.branches]
        with net.scope("head"):
            x = net.op("concat", *embeddings)
            if self.compact:  # narrow branches each see too little to be merely added up
                x = net.dense(x, "head", relu=True)
            return inputs, [net.dense(x, 2), *embeddings]

    @property
    def _blocks(self) -> tuple[tuple[int, int, int], ...]:
        """The compact network's last block sees more than a cycle, whatever the stride."""
        return (
            ((2 * self.stride, self.stride, 8 // self.stride), (5, 1, 4), (5, 1, 1))
            if self.compact
            else _PAPER_BLOCKS
        )

    def _branch(self, net: Builder, name: str, x: Tensor) -> Tensor:
        for block in (1, 2, 3):
            group = f"{name}{block}"
            length, step, pool = self._blocks[block - 1]
            kernel, stride = (1, length), (1, step)
            with net.scope(group):
                if name == "rate":
                    opening = net.op("sigmoid", net.conv(x, group, kernel, stride, gated=False))
                    x = net.op("multiply", net.conv(x, group, kernel, stride), opening)
                else:
                    x = net.conv(x, group, kernel, stride, relu=True)
                if block > 1 and self.attention:
                    x = self.attention(net, x, group, 4 if self.compact else 4 * 2 ** (block - 1))
                if pool > 1:
                    x = net.op("max_pool", x, size=[1, pool])
        with net.scope(name):
            pooled = net.op("mean", x, axes=[1, 2])
            if self.compact:  # a new arc fills one half cycle in four, which a mean would dilute
                pooled = net.op("concat", pooled, net.op("max", x, axes=[1, 2]))
            return net.dense(pooled, POINTS)
