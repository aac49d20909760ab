import re
import zipfile

import pytest

from edgefault.deploy import dropin
from edgefault.deploy.compiler import compile_graph
from edgefault.deploy.interpreter import interpreter_available, run_interpreter, smallest_arena_bytes
from edgefault.errors import ToolError
from edgefault.graph import read_graph
from edgefault.paths import SHIPPED_MODELS
from edgefault.reference.network import run_network
from tests.deploy.compiler.harness import same
from tests.graph.writer import random_inputs, small_network

pytestmark = pytest.mark.skipif(
    not interpreter_available(), reason="TFLite Micro has no wheel for this platform"
)


def tensor_arena_bytes(files):
    return int(re.search(r"NET_TENSOR_ARENA_BYTES (\d+)", files["net.h"])[1])


def stored_operators(tflite):
    """Read with the interpreter's own schema."""
    from tflite_micro.python.tflite_micro import runtime
    from tflite_micro.tensorflow.lite.micro.python.schema_py_generated import BuiltinOperator

    model, names = (
        runtime.convert_bytearray_to_object(tflite),
        {v: k for k, v in vars(BuiltinOperator).items()},
    )
    codes = {operator.opcodeIndex for operator in model.subgraphs[0].operators}
    return [names[runtime.get_builtin_code_from_operator_code(model.operatorCodes[code])] for code in codes]


@pytest.mark.parametrize("path", [None, *sorted(SHIPPED_MODELS.glob("*.efm"))], ids=lambda p: p and p.stem)
def test_the_array_runs_in_the_stated_arena_with_exactly_the_listed_operators(path, monkeypatch):
    tflite = zipfile.Path(path, "model.tflite").read_bytes() if path else small_network()
    files, graph = dropin.dropin_files(tflite, "net"), read_graph(tflite)
    array = bytes.fromhex("".join(re.findall(r"0x(\w\w),", files["net_tflite.cc"])))
    assert array == tflite

    added = re.findall(r"resolver\.Add(\w+)\(\)", files["net.cc"])
    assert sorted(map(str.upper, added)) == sorted(name.replace("_", "") for name in stored_operators(array))
    assert f"MicroMutableOpResolver<{len(added)}>" in files["net.cc"]

    inputs = random_inputs(graph)
    assert same(run_interpreter(array, inputs, tensor_arena_bytes(files)), run_network(graph, inputs))
    declared = re.findall(r"^\w.* \*?net_\w+\(.*;$", compile_graph(graph, "net").files["net.h"], re.M)
    assert len(declared) == 3 and all(line in files["net.h"] for line in declared)

    monkeypatch.setattr(dropin, "interpreter_available", lambda: False)
    estimated = dropin.dropin_files(tflite, "net")
    assert "estimated" in estimated["net.h"]
    assert tensor_arena_bytes(estimated) >= tensor_arena_bytes(files)


def test_the_search_finds_an_arena_that_is_only_just_enough():
    tflite = small_network()
    smallest, inputs = smallest_arena_bytes(tflite), random_inputs(read_graph(tflite))
    assert run_interpreter(tflite, inputs, smallest)
    with pytest.raises(ToolError):
        run_interpreter(tflite, inputs, smallest - 16)
