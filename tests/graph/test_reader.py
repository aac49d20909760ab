import numpy as np
import pytest

from edgefault.deploy.compiler import compile_graph
from edgefault.errors import InputError
from edgefault.graph import read_graph
from edgefault.reference.network import run_network
from tests.graph.writer import Writer, random_inputs, small_network


def test_a_graph_describes_its_network():
    graph = read_graph(small_network("current"))
    (source,) = graph.inputs
    assert (source.name, source.shape, source.zero_point) == ("current", (1, 1, 64, 2), 3)
    assert source.scale == pytest.approx(0.05)
    assert [tensor.shape for tensor in graph.outputs] == [(1, 3), (1, 1, 16, 8)]
    assert graph.macs == 2 * 64 * 6 * 10 + 6 * 6 + 16 * 8 * 18 + 128 * 3
    assert graph.weight_bytes == 2 * 60 + 36 + 144 + 384 + 4 * (6 + 6 + 6 + 8 + 3)


def test_the_shape_arithmetic_of_a_keras_flatten_is_passed_over():
    net = Writer()
    x = net.input(1, 6, 4)
    wide = net.add("EXPAND_DIMS", [x, net.integers(1)], net.like(x, (1, 1, 6, 4)))
    shape = net.add("SHAPE", [wide], net.tensor([4], 1, type="INT32"))
    batch = net.add(
        "STRIDED_SLICE", [shape, *map(net.integers, ([0], [1], [1]))], net.tensor([], 1, type="INT32")
    )
    target = net.add("PACK", [batch, net.integers(24)], net.tensor([2], 1, type="INT32"))
    graph = read_graph(net.write(net.add("RESHAPE", [wide, target], net.like(x, (1, 24)))))
    assert [operator.kind for operator in graph.operators] == ["EXPAND_DIMS", "RESHAPE"]
    assert graph.kinds == ("EXPAND_DIMS", "PACK", "RESHAPE", "SHAPE", "STRIDED_SLICE")
    assert compile_graph(graph, "flat").program.steps == []


def unsupported(net, x):
    return net.add("GELU", [x], net.tensor(x.shape, 0.1, name="block2/gelu"))


def left_in_float(net, x):
    real = net.add("DEQUANTIZE", [x], net.tensor(x.shape, 1, type="FLOAT32"))
    return net.unary("QUANTIZE", net.add("SQUARE", [real], net.tensor(x.shape, 1, type="FLOAT32")))


def sixteen_bit(net, x):
    return net.add("QUANTIZE", [x], net.tensor(x.shape, 1, type="INT16"))


def asymmetric_weights(net, x):
    y = net.dense(x, 3)
    net.operators[-1][1][1].zero_point = 7
    return y


def wrong_shape(net, x):
    y = net.conv(x, 3, (1, 3))
    y.shape = (1, 1, 9, 3)
    return y


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (unsupported, r"GELU \(output 'block2/gelu'\): not supported; build the layer from ADD, "),
        (left_in_float, "DEQUANTIZE .*left SQUARE in float"),
        (sixteen_bit, "QUANTIZE .*is int16, not int8; convert with"),
        (asymmetric_weights, "FULLY_CONNECTED .*has a zero point"),
        (wrong_shape, "CONV_2D .*does not give its output"),
        (lambda net, x: net.binary("ADD", x, x, gain=1e7), "ADD .*a layer is probably dead"),
        (lambda net, x: net.add("SPACE_TO_BATCH_ND", [x], net.like(x, x.shape)), "SPACE.*batch_size=1"),
        (lambda net, x: net.unary("TANH", net.tensor(x.shape, 1)), "TANH .*nothing has computed"),
        (lambda net, x: net.concatenate([x, net.constant(x.shape)], 3), "CONCATENATION .*share one scale"),
        (lambda net, x: net.add("RELU", [x], net.tensor((1, 5000, 5000), 1)), "RELU .*limits are 16 MB"),
    ],
)
def test_a_refusal_names_the_file_the_operator_and_its_place(layer, message):
    net = Writer()
    tflite = net.write(layer(net, net.unary("TANH", net.input(1, 1, 8, 4))))
    with pytest.raises(InputError, match=r"^mine\.tflite: operator 1, " + message):
        read_graph(tflite, "mine.tflite")


def test_a_float_model_is_told_how_to_convert():
    net = Writer()
    with pytest.raises(InputError, match=r"input 't0' is float32, not int8; .*inference_input_type"):
        read_graph(net.write(net.unary("QUANTIZE", net.input(1, 4, type="FLOAT32"))))


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 a zip", b"\x00" * 100])
def test_another_kind_of_file_is_refused(content):
    with pytest.raises(InputError, match="not a TensorFlow Lite file"):
        read_graph(content)


def test_a_damaged_file_is_refused_or_still_a_sound_network():
    whole, rng, refused = small_network(), np.random.default_rng(0), 0
    for length in range(8, len(whole) - 16, 97):
        with pytest.raises(InputError):
            read_graph(whole[:length])
    for _ in range(400):
        damaged = bytearray(whole)
        damaged[rng.integers(8, len(whole))] = rng.choice([0, 1, 127, 255, rng.integers(256)])
        try:
            graph = read_graph(bytes(damaged))
        except InputError:
            refused += 1
            continue
        assert compile_graph(graph, "damaged").arena_bytes < 1 << 16
        assert len(run_network(graph, random_inputs(graph))) == len(graph.outputs)
    assert refused > 50
