"""ResBlock-CBAM-CNN: the paper's Table 1, with the switches of its Table 2."""

import math
from dataclasses import dataclass

from edgefault.networks.layers.builder import Builder, Tensor
from edgefault.networks.layers.cbam import cbam

WIDTHS = {"block1": 16, "block2": 16, "block3": 8, "embedding": 32}
CLASS_LAYER = "classes_dense"
COURSE_OUTPUTS = 8  # six courses, whether it is between phases, and its length


@dataclass(frozen=True)
class ResBlockCbamCnn:
    """Outputs: the classes' logits, the embedding, and the event's course.

    Only simulated events know their course. Learning it keeps more than the causes in the embedding.
    """

    shape: tuple[int, int, int]
    classes: int
    compact: bool = True
    resblock: bool = True
    cbam: bool = True
    batch_norm: bool = True
    shortcut: bool = False

    def __call__(self, net: Builder) -> tuple[list[Tensor], list[Tensor]]:
        x = folded_map = net.input("map", self.shape)
        # The compact map has a row per cycle, and halving ten rows thrice would drop the last two.
        pools = ([1, 2], [2, 2], [1, 2]) if self.compact else ([2, 2],) * 3
        for block, pool in enumerate(pools, 1):
            with net.scope(f"block{block}"):
                x = self._block(net, x, self._channels(f"block{block}"), pool)
        with net.scope("embedding"):
            flat = net.op("reshape", x, shape=[math.prod(x.shape[1:])])
            embedding = net.dense(flat, self._channels("embedding"), relu=True)
            # The paper's half is for 32 features of 720 records; it starves a head with eleven outputs.
            kept = net.dropout(embedding, 0.2 if self.compact else 0.5)
        with net.scope("classes"):
            seen = net.op("concat", kept, self._summary(net, folded_map)) if self.shortcut else kept
            logits = net.dense(seen, self.classes)
        with net.scope("course"):
            return [folded_map], [logits, embedding, net.dense(kept, COURSE_OUTPUTS)]

    def _block(self, net: Builder, x: Tensor, channels: str | int, pool: list[int]) -> Tensor:
        x = net.op("max_pool", net.conv(x, channels, (3, 3), relu=True), size=pool)
        if self.cbam:
            branch = cbam(net, x, channels, *((4, 3) if self.compact else (1, 7)))
        elif self.resblock:  # a skip connection needs something to skip
            branch = net.conv(x, channels, (1, 1), relu=True)
        else:
            return x
        return net.op("add", x, branch) if self.resblock else branch

    def _summary(self, net: Builder, folded_map: Tensor) -> Tensor:
        """The map's mean over each two cycles. A simulator's embedding drops some of what that shows."""
        rows, columns, channels = self.shape
        fifths = net.op("reshape", folded_map, shape=[5, rows * columns // 5, channels])
        return net.op("reshape", net.op("mean", fifths, axes=[2]), shape=[5 * channels])

    def _channels(self, group: str) -> str | int:
        """The builder normalises, and prunes, only channels that it knows by their group."""
        return group if self.batch_norm else WIDTHS[group]
