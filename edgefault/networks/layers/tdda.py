"""The paper's ternary dynamic attention (Eq. 8 to 10)."""

from edgefault.networks.layers.builder import Builder, Tensor

MATRICES = ("A0", "A1", "A2")


def tdda(net: Builder, x: Tensor, group: str, size: int, matrices: tuple[str, ...] = MATRICES) -> Tensor:
    """Reweights the channels of `group` through A0 + A1 + A2, each `size` by `size`.

    `size` is the paper's C / r. It is given outright so that pruning C leaves it alone.
    """
    with net.scope("tdda"):
        squeezed = net.dense(net.op("mean", x, axes=[1, 2]), size, relu=True)
        column, row = (
            net.op("reshape", squeezed, shape=[size, 1]),
            net.op("reshape", squeezed, shape=[1, size]),
        )
        a1 = net.op("softmax", net.op("scale", net.op("multiply", column, row), by=size**-0.5))
        # A2 starts at zero beside the identity A0, so their sum is one trained matrix.
        attention = net.learned("add", a1, "identity", axes=2) if "A2" in matrices else a1
        mixed = net.op("reshape", net.op("matmul", row, attention, transposed=True), shape=[size])
        if "A0" in matrices and "A2" not in matrices:
            mixed = net.op("add", mixed, squeezed)
        weights = net.op("sigmoid", net.dense(mixed, group, gated=False))
        return net.op("multiply", x, net.op("reshape", weights, shape=[1, 1, x.shape[-1]]))
