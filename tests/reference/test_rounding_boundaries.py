"""Whether a multiplier is derived in float32 or float64 shows about once in a million random values.

These networks put their sums right at a rounding boundary, where it shows every time.
"""

import numpy as np
import pytest

from edgefault.deploy.interpreter import interpreter_available, run_interpreter
from edgefault.graph import read_graph
from edgefault.reference.network import run_network
from tests.graph.writer import Writer

pytestmark = pytest.mark.skipif(
    not interpreter_available(), reason="TFLite Micro has no wheel for this computer"
)
NEAR = np.arange(-40, 41)


def assert_equal_to_the_interpreter(tflite, inputs):
    ours = run_network(read_graph(tflite), inputs)
    assert [int(np.sum(a != b)) for a, b in zip(ours, run_interpreter(tflite, inputs), strict=True)] == [
        0
    ] * len(ours)
    assert all(np.ptp(output) for output in ours), "the sums straddle a boundary"


def output_with_boundary_at(net, shape, product, total):
    """An output whose values change from 100 to 101 at a sum near `total`."""
    return net.tensor(shape, product * total / 100.5, 0)


@pytest.mark.parametrize(
    ("kind", "per_channel"),
    [("FULLY_CONNECTED", False), ("FULLY_CONNECTED", True), ("CONV_2D", False), ("CONV_2D", True)],
)
def test_weighted_sums(kind, per_channel):
    net, total, outputs = Writer(), 200_000_000, []
    lead = (1, 1) if kind == "CONV_2D" else ()
    options = {"StrideH": 1, "StrideW": 1} if lead else {}
    x = net.input(1, *lead, 1, scale=0.0371, zero_point=0)
    for scale in np.float32(net.rng.uniform(0.001, 0.01, 12)).tolist():
        scales = [scale] * (len(NEAR) if per_channel else 1)
        weights = net.tensor((len(NEAR), *lead, 1), scales, 0, np.ones((len(NEAR), *lead, 1), np.int8))
        bias = net.integers(total + NEAR, np.multiply(scales, x.scale))
        output = output_with_boundary_at(net, (1, *lead, len(NEAR)), x.scale * scale, total)
        outputs.append(net.add(kind, [x, weights, bias], output, **options))
    assert_equal_to_the_interpreter(net.write(*outputs), [np.zeros((1, *lead, 1), np.int8)])


def test_a_matrix_product():
    net, depth, outputs = Writer(), 3000, []
    a = net.input(1, len(NEAR), depth + 1, scale=0.0371, zero_point=-128)
    for scale in np.float32(net.rng.uniform(0.001, 0.01, 12)).tolist():
        b = net.tensor((1, depth + 1, 1), scale, -128, np.int8([127] * depth + [-127]).reshape(1, -1, 1))
        output = output_with_boundary_at(net, (1, len(NEAR), 1), a.scale * scale, depth * 255**2 + 128)
        outputs.append(net.add("BATCH_MATMUL", [a, b], output, AdjX=False, AdjY=False))
    rows = np.c_[np.full((len(NEAR), depth), 127), NEAR].astype(np.int8)
    assert_equal_to_the_interpreter(net.write(*outputs), [rows[None]])


@pytest.mark.parametrize("kind", ["MUL", "ADD", "SUB"])
def test_every_pair_of_values(kind):
    net = Writer()
    a, b = net.input(1, 65536, scale=0.0371), net.input(1, 65536, scale=0.0213)
    outputs = [net.binary(kind, a, b) for _ in range(60)]
    pairs = np.mgrid[-128:128, -128:128].astype(np.int8).reshape(2, 1, -1)
    assert_equal_to_the_interpreter(net.write(*outputs), list(pairs))
