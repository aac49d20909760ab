"""One Transformer encoder block (the paper's Eq. 6 to 8), on tensors of shape (1, step, channel)."""

from edgefault.networks.layers.builder import Builder, Tensor
from edgefault.networks.layers.simam import standardised

_POINT = (1, 1)


def layer_norm(net: Builder, x: Tensor) -> Tensor:
    with net.scope("norm"):
        scaled = net.learned("multiply", standardised(net, x, [len(x.shape) - 1]), "ones")
        return net.learned("add", scaled, "zeros")


def silu(net: Builder, x: Tensor) -> Tensor:
    return net.op("multiply", x, net.op("sigmoid", x))


def _gelu(net: Builder, x: Tensor) -> Tensor:
    """TFLite Micro has no GELU of its own."""
    return net.op("multiply", x, net.op("sigmoid", net.op("scale", x, by=1.702)))


def _self_attention(net: Builder, x: Tensor, heads: int) -> Tensor:
    steps, width = x.shape[2:]
    order = [0, 2, 1, 3]
    query, key, value = (
        net.op(
            "transpose",
            net.op("reshape", net.conv(x, width, _POINT), shape=[steps, heads, width // heads]),
            order=order,
        )
        for _ in range(3)
    )
    scores = net.op("scale", net.op("matmul", query, key, transposed=True), by=(width // heads) ** -0.5)
    mixed = net.op("transpose", net.op("matmul", net.op("softmax", scores), value), order=order)
    return net.conv(net.op("reshape", mixed, shape=[1, steps, width]), width, _POINT)


def encoder(net: Builder, x: Tensor, heads: int, dropout: float) -> Tensor:
    """Its channels are not pruned, because each layer normalisation spans them all."""
    width = x.shape[-1]
    with net.scope("attention"):
        x = layer_norm(net, net.op("add", x, net.dropout(_self_attention(net, x, heads), dropout)))
    with net.scope("feed_forward"):
        y = net.conv(_gelu(net, net.conv(x, 2 * width, _POINT)), width, _POINT)
        return layer_norm(net, net.op("add", x, net.dropout(y, dropout)))
