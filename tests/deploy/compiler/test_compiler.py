from dataclasses import replace

import numpy as np
import pytest

from edgefault.deploy.compiler import compile_graph
from edgefault.deploy.compiler.memory import check_plan
from edgefault.deploy.interpreter import interpreter_available, run_interpreter
from edgefault.device.emulator import Emulator
from edgefault.device.toolchain import build_elf, load_library
from edgefault.errors import InputError
from edgefault.graph import read_graph
from edgefault.reference.network import run_network
from tests.deploy.compiler.harness import Host, merged, roots, run, same
from tests.graph.writer import VALID, Writer, random_inputs, small_network


def glu_with_pool(net):
    x = net.input(1, 1, 50, 3)
    product = net.binary("MUL", net.unary("LOGISTIC", net.conv(x, 5, (1, 3))), net.conv(x, 5, (1, 3)))
    return net.pool("MAX_POOL_2D", product, (1, 2))


def keras_conv1d(net):
    x = net.conv(net.reshape(net.input(1, 90, 3), 1, 1, 90, 3), 6, (1, 5), padding=VALID)
    x = net.reshape(net.unary("TANH", net.reshape(x, 1, 86, 6)), 1, 1, 86, 6)
    return net.reshape(net.pool("MAX_POOL_2D", x, (1, 3)), 1, -1)


def falling_activation(net):
    x = net.conv(net.input(1, 1, 40, 4), 4, (1, 3))
    return net.pool("MAX_POOL_2D", net.binary("MUL", x, x), (1, 2))


def gelu(net):
    x = net.input(1, 100)
    return net.binary("MUL", x, net.unary("LOGISTIC", net.binary("MUL", x, net.constant(()))))


def attention_then_pool(net):
    x, gains = net.input(1, 1, 31, 6), net.input(1, 6, scale=1 / 256, zero_point=-128)
    return net.pool("MAX_POOL_2D", net.binary("MUL", x, gains), (1, 2))


def residual(net, kind="ADD", shape=(1, 1, 401, 13), size=(1, 3)):
    x = net.input(*shape)
    return net.binary(kind, x, net.conv(net.conv(x, 4, size), shape[3], size))


def inception(net):
    x = net.input(1, 1, 30, 9)
    parts = [net.conv(x, 5, (1, size)) for size in (3, 7)]
    parts[1].scales, parts[1].zero_point = parts[0].scales, parts[0].zero_point
    return net.concatenate(parts, 3)


def largest_sums(net):
    """Every sum at its limit: beyond a packed sum's 24 bits, and beyond a 16-bit column sum."""
    x = net.input(1, 1, 300, 100, zero_point=-128)
    y = net.conv(x, 4, (1, 3), (1, 60), weights=np.full((4, 1, 3, 100), 127, np.int8), gain=0.01)
    z = net.dense(net.reshape(x, 1, -1), 2, weights=np.full((2, 30_000), -127, np.int8), gain=0.001)
    return y, z, net.reduce("MEAN", x, [2]), net.pool("AVERAGE_POOL_2D", x, (1, 300))


FUSIONS = {
    glu_with_pool: ["conv"],
    keras_conv1d: ["conv"],
    falling_activation: ["conv", "reduce_max"],
    gelu: ["lookup"],
    attention_then_pool: ["reduce_max", "mul_spread"],
    residual: ["conv", "conv"],
    (lambda net: residual(net, "SUB", (1, 29, 15, 10), (3, 3))): ["conv", "conv"],
    inception: ["conv", "conv"],
    largest_sums: ["conv", "dense", "reduce_sum", "average_pool"],
    (lambda net: net.dense(net.input(2, 9), 131)): ["dense"] * 4,
    (lambda net: net.conv(net.input(1, 1, 50, 4), 3, (1, 3), dilation=(1, 4))): ["fill", "copy", "conv"],
    (lambda net: net.unary("SOFTMAX", net.input(2, 500))): ["softmax"],
}


def written(build):
    net = Writer(3)
    outputs = build(net)
    return net.write(*outputs) if isinstance(outputs, tuple) else net.write(outputs)


def test_patterns_take_the_expected_kernels_and_stay_exact_in_one_image():
    graphs = {f"net{number}": read_graph(written(build)) for number, build in enumerate(FUSIONS)}
    compiled = {name: compile_graph(graph, name) for name, graph in graphs.items()}
    kernels = [[step.kernel.removeprefix("efnn_") for step in c.program.steps] for c in compiled.values()]
    assert kernels == list(FUSIONS.values())
    files = merged(compiled.values())
    for machine in (Host(load_library(files)), Emulator(build_elf(files, roots(graphs)))):
        for name, graph in graphs.items():
            inputs = random_inputs(graph)
            assert same(
                run(machine, name, graph, compiled[name].arena_bytes, inputs), run_network(graph, inputs)
            ), name


def test_a_long_chain_needs_no_more_arena_than_a_short_one():
    def chain(length):
        net = Writer()
        x = net.input(1, 1, 500, 16)
        for _ in range(length):
            x = net.binary("MUL", net.conv(x, 16, (1, 3)), net.constant((16,)))
        return compile_graph(read_graph(net.write(x)), "chain").arena_bytes

    assert chain(20) == chain(2) < 2.4 * 8000


def test_the_overlap_check_catches_every_spoilt_plan():
    compiled = compile_graph(read_graph(small_network()), "net")
    program, plan = compiled.program, compiled.plan
    for step in program.steps:
        for other in {*step.reads, step.scratch} - {None, step.writes}:
            offsets = plan.offsets | {step.writes: plan.offsets[other] + 4}
            with pytest.raises(AssertionError, match="overwrites a tensor"):
                check_plan(program, replace(plan, size=1 << 16, offsets=offsets))
    with pytest.raises(AssertionError, match="outside the arena"):
        check_plan(program, replace(plan, size=plan.size - 8))


def test_a_tensor_name_stays_a_comment():
    name = 'é*/\n#error "out"\\\n??/\n/* {0} %s'
    files = compile_graph(read_graph(small_network(name)), "net").files
    assert all(text.isascii() and "#error" not in text for text in files.values())
    assert load_library(files).net_invoke


@pytest.mark.parametrize("name", ["", "2fast", "a-b", "../up", "net\n", "réseau", "efnn_conv", "stdint"])
def test_a_name_that_c_cannot_take_is_refused(name):
    with pytest.raises(InputError, match="the name"):
        compile_graph(read_graph(small_network()), name)


@pytest.mark.skipif(not interpreter_available(), reason="TFLite Micro has no wheel for this platform")
@pytest.mark.parametrize("model", ["arc_small", "cause_paper", "feeder_small", "kws_ref_model", "ad01_int8"])
def test_converted_models_equal_tflite_micro(shared, model):
    tflite = (shared / "bench" / "models" / f"{model}.tflite").read_bytes()
    graph = read_graph(tflite)
    compiled, inputs = compile_graph(graph, "net"), random_inputs(graph)
    wanted = run_interpreter(tflite, inputs)
    assert same(run_network(graph, inputs), wanted)
    emulator = Emulator(build_elf(compiled.files, roots(["net"])))
    assert same(run(emulator, "net", graph, compiled.arena_bytes, inputs), wanted)
