import numpy as np
import pytest

from edgefault.deploy.interpreter import interpreter_available, run_interpreter
from edgefault.errors import InputError
from edgefault.graph import read_graph
from edgefault.reference.network import run_network
from tests.graph.writer import Writer, small_network


def test_a_dense_layer_worked_by_hand():
    net = Writer()
    x = net.input(1, 2, scale=0.5, zero_point=10)
    weights = net.tensor((2, 2), 0.25, 0, np.int8([[1, 2], [-3, 0]]))
    y = net.add("FULLY_CONNECTED", [x, weights, net.integers([4, 0], 0.125)], net.tensor((1, 2), 0.5, -1))
    (got,) = run_network(read_graph(net.write(y)), [np.int8([[12, 12], [-128, -128], [10, 10]])])
    # A quarter of the sums 10, -6, -410, 414, 4 and 0, with halves rounded away from zero, less one.
    assert got.tolist() == [[2, -3], [-104, 103], [0, -1]]


def test_many_examples_give_what_each_gives_alone():
    graph = read_graph(small_network())
    x = np.random.default_rng(0).integers(-128, 128, (1000, 1, 64, 2), np.int8)
    scores, features = run_network(graph, [x])
    assert (scores.shape, features.shape, scores.dtype) == ((1000, 3), (1000, 1, 16, 8), np.int8)
    for at in (0, 500, 999):
        assert np.array_equal(run_network(graph, [x[at : at + 1, 0]])[1][0], features[at])
    assert run_network(graph, [x[:0]])[0].shape == (0, 3)


@pytest.mark.parametrize(
    "x", [np.zeros((3, 1, 64, 2)), np.zeros((3, 2, 64), np.int8)], ids=["float", "turned"]
)
def test_an_input_of_another_type_or_shape_is_refused(x):
    with pytest.raises(InputError, match=r"must be int8 of shape \(3, 1, 64, 2\)"):
        run_network(read_graph(small_network()), [x])


@pytest.mark.skipif(not interpreter_available(), reason="TFLite Micro has no wheel for this platform")
def test_every_function_equals_tflite_micro_on_every_byte():
    net = Writer()
    x = net.input(1, 256, zero_point=0)
    outputs = []
    for scale in np.geomspace(2e-5, 7, 12):
        for kind in ("LOGISTIC", "TANH", "RSQRT", "SOFTMAX", "RELU", "RELU6", "LEAKY_RELU"):
            rescaled = net.tensor(x.shape, scale, -128 if kind == "RSQRT" else None)
            net.add("RESHAPE", [x, net.integers(x.shape)], rescaled)
            outputs.append(net.unary(kind, rescaled, **({"Alpha": 0.1} if kind == "LEAKY_RELU" else {})))
    tflite, every = net.write(*outputs), [np.arange(-128, 128, dtype=np.int8)[None]]
    assert np.array_equal(run_network(read_graph(tflite), every), run_interpreter(tflite, every))
