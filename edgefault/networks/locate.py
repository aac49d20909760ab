"""MS-CNN, SimAM and a Transformer encoder, under a softmax first stage and a prototype second stage."""

from dataclasses import dataclass

from edgefault.networks.layers.builder import Builder, Tensor
from edgefault.networks.layers.simam import simam
from edgefault.networks.layers.transformer import encoder, layer_norm, silu

_SCALES = (3, 7, 11)


@dataclass(frozen=True)
class TwoStageNetwork:
    """Outputs, all logits: the type, the special phase, the section, and whether the records fit the feeder.

    The compact size has a second input, of phasors, which joins the head through a branch of its own.
    """

    shapes: dict[str, tuple[int, ...]]
    types: int
    sections: int
    compact: bool
    ablation: int = 4
    """The paper's M0 to M4: each adds one of multiple scales, SimAM, the Transformer and prototypes."""

    def __call__(self, net: Builder) -> tuple[list[Tensor], list[Tensor]]:
        inputs = [net.input(name, shape) for name, shape in self.shapes.items()]
        dropout = 0.0 if self.compact else 0.3
        x = self._multi_scale(net, inputs[0])
        for group in ("block", "tokens"):
            x = self._residual_block(net, x, group)
        if self.ablation >= 3:
            x = encoder(net, x, 2 if self.compact else 4, dropout)
        with net.scope("head"):
            x = net.op("mean", x, axes=[1, 2])
            x = (
                net.op("concat", x, self._phasor_branch(net, inputs[1]))
                if self.compact
                else layer_norm(net, x)
            )
            x = net.dropout(silu(net, net.dense(x, "head")), dropout)
            z = net.dense(x, 40 if self.compact else 128)
            sections = net.prototypes(z, self.sections) if self.ablation >= 4 else net.dense(z, self.sections)
            return inputs, [net.dense(z, self.types), net.dense(z, 3), sections, net.dense(x, 1)]

    def _multi_scale(self, net: Builder, x: Tensor) -> Tensor:
        stride = (1, 2 if self.compact else 1)
        with net.scope("scales"):
            kernels = _SCALES if self.ablation >= 1 else _SCALES[:1]
            branches = [net.conv(x, f"scale{size}", (1, size), stride, relu=True) for size in kernels]
            return net.conv(
                net.op("concat", *branches) if branches[1:] else branches[0], "fused", (1, 1), relu=True
            )

    def _residual_block(self, net: Builder, x: Tensor, group: str) -> Tensor:
        with net.scope(group):
            y = net.conv(net.conv(x, f"{group}_inner", (1, 3), (1, 2), relu=True), group, (1, 3))
            y = simam(net, y) if self.ablation >= 2 else y
            return net.op("relu", net.op("add", y, net.conv(x, group, (1, 1), (1, 2))))

    def _phasor_branch(self, net: Builder, x: Tensor) -> Tensor:
        with net.scope("phasors"):
            for layer in (1, 2, 3):
                x = net.dense(x, f"phasors{layer}", relu=True)
            return x
