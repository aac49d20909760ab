"""The convolutional block attention module, as the paper's Eq. 1 to 7 have it."""

from edgefault.networks.layers.builder import Builder, Tensor


def cbam(net: Builder, x: Tensor, channels: str | int, hidden: int, kernel: int) -> Tensor:
    """`hidden` is the paper's C / r. It is given outright so that pruning C leaves it alone."""
    with net.scope("cbam"):
        pooled = net.op("add", net.op("mean", x, axes=[1, 2]), net.op("max", x, axes=[1, 2]))
        weights = net.op("sigmoid", net.dense(net.dense(pooled, hidden, relu=True), channels, gated=False))
        x = net.op("multiply", x, net.op("reshape", weights, shape=[1, 1, x.shape[-1]]))
        # Eq. 5's sum, but for a factor that the next weights take up.
        merged = net.op("mean", x, axes=[3], keep=True)
        places = net.conv(net.conv(merged, hidden, (kernel, kernel), relu=True), 1, (kernel, kernel))
        return net.op("multiply", x, net.op("sigmoid", places))
