import pytest

from edgefault.deploy.compiler import compile_graph
from edgefault.deploy.layers import first_wrong_layer, profile_layers
from edgefault.device.emulator import Emulator
from edgefault.device.toolchain import build_elf
from edgefault.errors import ToolError
from edgefault.graph import read_graph
from tests.deploy.compiler.test_compiler import inception, written
from tests.graph.writer import random_inputs, small_network

GRAPH = read_graph(small_network())


def image(graph):
    return build_elf(compile_graph(graph, "net").files, ["net_invoke"])


@pytest.fixture(scope="module")
def elf():
    return image(GRAPH)


@pytest.mark.parametrize("layer", ["conv_2d_0", "fully_connected_6", "conv_2d_9", "fully_connected_11"])
def test_one_flipped_weight_bit_names_its_layer(elf, layer):
    emulator, inputs = Emulator(elf), random_inputs(GRAPH)
    assert first_wrong_layer(GRAPH, emulator, "net", inputs) is None
    address = emulator.symbol(f"net_{layer}_weights")
    emulator.write(address, bytes([emulator.read(address, 1)[0] ^ 0x40]))
    assert first_wrong_layer(GRAPH, emulator, "net", inputs).startswith(f"{layer} ")


def test_a_layer_is_found_inside_a_concatenation():
    graph = read_graph(written(inception))
    emulator = Emulator(image(graph))
    emulator.write(emulator.symbol("net_conv_2d_1_biases"), (90_000).to_bytes(4, "little"))
    assert first_wrong_layer(graph, emulator, "net", random_inputs(graph)).startswith("conv_2d_1 ")


def test_another_model_is_not_mistaken_for_a_wrong_layer(elf):
    with pytest.raises(ToolError, match="built from another model"):
        profile_layers(read_graph(written(inception)), Emulator(elf), "net")


def test_the_profile_adds_up_to_the_network(elf):
    emulator, arena_bytes = Emulator(elf), compile_graph(GRAPH, "net").arena_bytes
    layers = profile_layers(GRAPH, emulator, "net")
    assert layers[0].operators == ["CONV_2D", "CONV_2D", "LOGISTIC", "MUL", "MAX_POOL_2D"]
    assert sum(layer.macs for layer in layers) == GRAPH.macs
    whole = emulator.count("net_invoke", emulator.allocate(arena_bytes))
    assert sum(layer.instructions for layer in layers) == pytest.approx(whole, rel=0.01)
    constants = [
        size
        for name, (_, size) in emulator.symbols.items()
        if name.startswith("net_") and name != "net_invoke"
    ]
    assert sum(layer.flash_bytes for layer in layers) == sum(constants) > GRAPH.weight_bytes
    assert arena_bytes / 2 < max(layer.ram_bytes for layer in layers) <= arena_bytes
