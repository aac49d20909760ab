"""TFLite Micro, the NumPy reference, the host C and the Cortex-M7 builds agree on random networks.

EDGEFAULT_SEEDS=START:STOP tries others.
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from edgefault.deploy.compiler import CompiledNetwork, compile_graph
from edgefault.deploy.compiler.emit import KERNELS
from edgefault.deploy.interpreter import ample_arena_bytes, interpret, interpreter_available
from edgefault.device.emulator import Emulator
from edgefault.device.toolchain import CLANG, GCC_M7, M7_FLAGS, build_elf, load_library
from edgefault.errors import InputError
from edgefault.graph import Graph, read_graph
from edgefault.reference.network import check_inputs, run_network
from tests.deploy.compiler.harness import Host, merged, roots, run, same
from tests.graph.random_networks import random_network
from tests.graph.writer import random_inputs
from tests.required import require_program

SEEDS = range(*map(int, os.environ.get("EDGEFAULT_SEEDS", "0:300").split(":")))
STRICT = ("-std=c99", "-Wall", "-Wextra", "-Werror")


@dataclass
class Case:
    name: str
    tflite: bytes
    graph: Graph
    compiled: CompiledNetwork
    inputs: list
    wanted: list


@pytest.fixture(scope="module")
def cases():
    found = []
    for seed in SEEDS:
        tflite, name = random_network(seed), f"seed{seed}"
        try:
            graph = read_graph(tflite)
        except InputError as error:
            assert "scales are too far apart" in str(error) or "impossible scale" in str(error)
            continue
        inputs = random_inputs(graph, seed)
        found.append(
            Case(name, tflite, graph, compile_graph(graph, name), inputs, run_network(graph, inputs))
        )
    assert len(found) > 0.95 * len(SEEDS)
    return found


@pytest.fixture(scope="module")
def files(cases):
    """The networks share one source file, since starting the compiler takes longer than compiling them."""
    files = merged(case.compiled for case in cases)
    files["networks.c"] = "".join(files.pop(f"{case.name}.c") for case in cases)
    return files


def wrong_on(machine, cases):
    return [
        c.name
        for c in cases
        if not same(run(machine, c.name, c.graph, c.compiled.arena_bytes, c.inputs), c.wanted)
    ]


def test_the_networks_reach_every_kernel_and_give_varied_outputs(cases, files):
    declarations = re.findall(
        r"^efnn_(?:kernel|widen|dot|finish) ([^;]+);", (KERNELS / "efnn.h").read_text(), re.M
    )
    kernels = set(re.findall(r"\w+", " ".join(declarations)))
    assert len(kernels) > 20
    assert kernels - set(re.findall(r"efnn_\w+", files["networks.c"])) == set()
    assert np.mean([len(np.unique(case.wanted[-1])) > 4 for case in cases]) > 0.75


@pytest.mark.skipif(not interpreter_available(), reason="TFLite Micro has no wheel for this platform")
def test_the_reference_equals_tflite_micro(cases):
    def agrees(case):
        got = interpret(case.tflite, ample_arena_bytes(case.graph), check_inputs(case.graph, case.inputs))
        return same(got, [array.reshape(len(array), -1) for array in case.wanted])

    assert [case.name for case in cases if not agrees(case)] == []


def test_the_host_build_equals_the_reference(cases, files):
    assert wrong_on(Host(load_library(files)), cases) == []


@pytest.mark.parametrize("compiler", [(*CLANG, *M7_FLAGS), GCC_M7], ids=["clang", "gcc"])
def test_the_cortex_m7_build_equals_the_reference(cases, files, compiler):
    require_program(compiler[0])
    emulator = Emulator(build_elf(files, roots(case.name for case in cases), (*compiler, *STRICT)))
    assert wrong_on(emulator, cases) == []
    assert emulator.stack_bytes <= 512
    assert [
        name for name, (address, size) in emulator.symbols.items() if size and address >= 0x2000_0000
    ] == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs GCC's sanitizers")
def test_no_kernel_reads_outside_its_arena_or_constants(cases, files, tmp_path):
    calls = "".join(f"    run({case.name}_invoke, {case.compiled.arena_bytes});\n" for case in cases)
    main = """#include <stdlib.h>
static void run(void (*invoke)(int8_t *), int size) {
    int8_t *arena = malloc(size);
    for (int i = 0; i < size; i++) arena[i] = (int8_t)rand();
    invoke(arena);
    free(arena);
}
"""
    for name, text in {
        **files,
        "networks.c": f"{files['networks.c']}{main}int main(void) {{\n{calls}}}\n",
    }.items():
        (tmp_path / name).write_text(text)
    checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover", "-Wpedantic", *STRICT]
    subprocess.run(
        [require_program("gcc"), *checks, *tmp_path.glob("*.c"), "-o", tmp_path / "checked"], check=True
    )
    subprocess.run([tmp_path / "checked"], check=True, env={"ASAN_OPTIONS": "detect_leaks=0"})
