"""The int8 engine's figures: python tools/bench engine [--bench FOLDER] [--loops] [MODEL...]

MODEL is a .tflite, a model file or a shipped model's name. FOLDER holds models/*.tflite, and what TFLite
Micro + CMSIS-NN costs on them in baseline_per_op.csv. --loops needs llvm-mca
(version 14 crashes on loads that write back their address; 22 works).
"""

import argparse
import csv
import ctypes
import os
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np

from edgefault.deploy.compiler import compile_graph
from edgefault.deploy.compiler.emit import KERNELS
from edgefault.device.emulator import Emulator
from edgefault.device.toolchain import CLANG, GCC_M7, M7_FLAGS, build_elf, load_library
from edgefault.graph import Graph, read_graph
from edgefault.paths import SHIPPED_MODELS
from edgefault.reference.network import run_network

CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")


def load(model: str) -> bytes:
    path = Path(model) if Path(model).suffix else SHIPPED_MODELS / f"{model}.efm"
    return path.read_bytes() if path.suffix == ".tflite" else zipfile.Path(path, "model.tflite").read_bytes()


def on_m7(graphs: list[Graph], compiler: tuple[str, ...]) -> tuple[int, Emulator]:
    """The instructions that the graphs take together, on random input."""
    compiled = {f"net{number}": compile_graph(graph, f"net{number}") for number, graph in enumerate(graphs)}
    files = {name: text for network in compiled.values() for name, text in network.files.items()}
    emulator, total = Emulator(build_elf(files, [f"{name}_invoke" for name in compiled], compiler)), 0
    for name, network in compiled.items():
        arena = emulator.allocate(network.arena_bytes)
        emulator.write(arena, np.random.default_rng(0).bytes(network.arena_bytes))
        total += emulator.count(f"{name}_invoke", arena)
    return total, emulator


def host_microseconds(graph: Graph) -> tuple[float, float]:
    """Processor time for one inference: in the host C, and in NumPy."""
    compiled, runs = compile_graph(graph, "net"), max(200_000_000 // graph.macs, 2)
    invoke, arena = load_library(compiled.files).net_invoke, (ctypes.c_int64 * (compiled.arena_bytes // 8))()
    inputs = [np.random.default_rng(0).integers(-128, 128, (runs, t.size), np.int8) for t in graph.inputs]
    start = time.process_time()
    for _ in range(runs):
        invoke(arena)
    middle = time.process_time()
    run_network(graph, inputs)
    return (middle - start) / runs * 1e6, (time.process_time() - middle) / runs * 1e6


def compile_seconds(tflite: bytes) -> float:
    """Processor time of the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "net.tflite").write_bytes(tflite)
        start = sum(os.times()[2:4])
        command = [sys.executable, "-m", "edgefault", "compile", f"{folder}/net.tflite", "-o", folder]
        subprocess.run(command, check=True, capture_output=True)
        return sum(os.times()[2:4]) - start


def report(name: str, tflite: bytes, baseline: list[dict[str, str]]) -> None:
    graph = read_graph(tflite)
    instructions, emulator = on_m7([graph], (*CLANG, *M7_FLAGS))
    sizes = {symbol: size for symbol, (_, size) in emulator.symbols.items()}
    constants = sum(size for symbol, size in sizes.items() if symbol.startswith("net0_"))
    print(f"{name}: {graph.macs:,} MACs, {graph.weight_bytes:,} bytes of weights")
    print(f"  {instructions:,} instructions with clang, {on_m7([graph], GCC_M7)[0]:,} with GCC")
    print(f"  bytes: {sum(sizes.values()) - constants:,} code, {constants:,} constants, ", end="")
    print(f"{compile_graph(graph, 'net').arena_bytes:,} arena, {emulator.stack_bytes} stack")
    print("  host: {:,.0f} us in C, {:,.0f} us in NumPy".format(*host_microseconds(graph)), end="")
    print(f"; edgefault compile: {compile_seconds(tflite):.1f} s")
    # Each convolution as a network of its own, so that nothing is fused into it.
    operators = [operator for operator in graph.operators if operator.kind in CONVOLUTIONS]
    if baseline and operators:
        alone, _ = on_m7(
            [Graph(o.inputs[:1], (o.output,), (o,), (o.kind,)) for o in operators], (*CLANG, *M7_FLAGS)
        )
        theirs = sum(int(row["instructions"]) for row in baseline if row["op"] in CONVOLUTIONS)
        per_mac = alone / sum(operator.macs for operator in operators)
        print(f"  convolutions alone: {theirs / alone:.2f}x the baseline, {per_mac:.2f} instructions per MAC")


def report_loops() -> None:
    """Every innermost loop that multiplies, through LLVM's model of the Cortex-M7's two pipelines."""
    for source in sorted(KERNELS.glob("*.c")):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(
                [*CLANG, *M7_FLAGS, "-g0", "-S", source, "-o", f"{folder}/kernel.s"],
                check=True,
                capture_output=True,
            )
            lines = [
                line.partition("@")[0].strip() for line in Path(folder, "kernel.s").read_text().splitlines()
            ]
        function, label, body = "", "", []
        for line in lines:
            if line.endswith(":"):
                function, label, body = function if line.startswith(".") else line[:-1], line[:-1], []
            elif line and not line.startswith("."):
                body.append(line)
                macs = sum(bool(re.match(r"sm(lad|labb|latt|mlar)\b", instruction)) for instruction in body)
                if macs and re.fullmatch(rf"b\w\w(\.w)?\s+{re.escape(label)}", line):
                    print(f"{function:22} {macs:4} multiplies, {cycles(label, body)}")


def cycles(label: str, body: list[str]) -> str:
    command = ["llvm-mca", "-mtriple=thumbv7em-none-eabi", "-mcpu=cortex-m7", "-iterations=100"]
    text = "\n".join([f"{label}:", *body])
    printed = subprocess.run(command, input=text, text=True, check=True, capture_output=True).stdout
    each = int(re.findall(r"Total Cycles:\s+(\d+)", printed)[0]) / 100
    return f"{len(body):4} instructions, {each:6.1f} cycles, {len(body) / each:.2f} instructions a cycle"


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser("bench engine", description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL")
    parser.add_argument("--bench", type=Path, metavar="FOLDER")
    parser.add_argument("--loops", action="store_true")
    arguments = parser.parse_args(words)
    for model in arguments.models:
        report(model, load(model), [])
    if arguments.bench:
        rows = list(csv.DictReader((arguments.bench / "baseline_per_op.csv").read_text().splitlines()))
        for path in sorted(arguments.bench.glob("models/*.tflite")):
            report(path.stem, path.read_bytes(), [row for row in rows if row["model"] == path.stem])
    if arguments.loops:
        report_loops()
