"""SimAM, attention without parameters (the paper's Eq. 4 and 5), and the standardising that it rests on."""

from edgefault.networks.layers.builder import Builder, Tensor

# Far above the usual 1e-5, since int8 resolves only a few hundred to one in a variance.
_LEAST_VARIANCE = 0.25


def standardised(net: Builder, x: Tensor, axes: list[int]) -> Tensor:
    centred = net.op("subtract", x, net.op("mean", x, axes=axes, keep=True))
    variance = net.op("mean", net.op("square", centred), axes=axes, keep=True)
    return net.op("multiply", centred, net.op("rsqrt", net.op("shift", variance, by=_LEAST_VARIANCE)))


def simam(net: Builder, x: Tensor) -> Tensor:
    """Weights each value by how far it stands out from the rest of its channel."""
    with net.scope("simam"):
        energy = net.op("scale", net.op("square", standardised(net, x, [1, 2])), by=0.25)
        return net.op("multiply", x, net.op("sigmoid", net.op("shift", energy, by=0.5)))
