"""A built network, layer by layer: where it goes wrong, and what each layer costs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edgefault.deploy.compiler import CompiledNetwork, compile_graph
from edgefault.deploy.compiler.emit import short_name
from edgefault.deploy.compiler.program import Block
from edgefault.device.emulator import Emulator
from edgefault.errors import ToolError
from edgefault.graph import Graph
from edgefault.reference.network import trace_network

_STEP_BYTES = 8  # an efnn_step on the chip


@dataclass(frozen=True)
class LayerProfile:
    name: str  # the main operator and its number in the .tflite, as in the generated C
    operators: list[str]
    instructions: int  # counted, on random input
    macs: int
    ram_bytes: int  # the layer's inputs, output and scratch memory
    flash_bytes: int  # its weights, tables and parameters; kernels are shared, and not included


def first_wrong_layer(
    graph: Graph, emulator: Emulator, name: str, inputs: Sequence[np.ndarray]
) -> str | None:
    """The first layer whose bytes differ from the reference's on any example. Inputs as for run_network."""
    built = _Built(graph, emulator, name)
    blocks, wrong = built.compiled.program.blocks, len(built.compiled.program.blocks)
    for example in range(len(inputs[0])):
        wanted = trace_network(graph, [array[example : example + 1] for array in inputs])
        built.fill([wanted[tensor] for tensor in graph.inputs])
        for index, (block, steps) in zip(range(wrong), built.layers(), strict=False):
            try:
                for kernel, parameters in steps:
                    emulator.call(kernel, parameters, built.arena)
                same = block.result is None or built.result(block) == wanted[block.tensor].tobytes()
            except ToolError:  # Damaged parameters can crash a kernel.
                same = False
            if not same:
                wrong = index
                break
    return f"{blocks[wrong].name} {short_name(blocks[wrong].tensor)}" if wrong < len(blocks) else None


def profile_layers(graph: Graph, emulator: Emulator, name: str) -> list[LayerProfile]:
    built, rng = _Built(graph, emulator, name), np.random.default_rng(0)
    built.fill([rng.integers(-128, 128, tensor.size, np.int8) for tensor in graph.inputs])
    profiles = []
    for block, steps in built.layers():
        buffers = {b for step in block.steps for b in (*step.reads, step.writes, step.scratch) if b}
        occupied = np.zeros(built.compiled.arena_bytes, bool)
        for buffer in buffers:
            occupied[built.compiled.plan.offsets[buffer] :][: buffer.size] = True
        prefix = f"{name}_{block.name}_"
        constants = sum(
            size for symbol, (_, size) in emulator.symbols.items() if f"{symbol}_".startswith(prefix)
        )
        profiles.append(
            LayerProfile(
                name=block.name,
                operators=[operator.kind for operator in block.operators],
                instructions=sum(emulator.count(*step, built.arena) for step in steps),
                macs=sum(operator.macs for operator in block.operators),
                ram_bytes=int(occupied.sum()),
                flash_bytes=constants + _STEP_BYTES * len(steps),
            )
        )
    return profiles


class _Built:
    """Compiling is deterministic, so compiling again tells what each step in the image is for."""

    def __init__(self, graph: Graph, emulator: Emulator, name: str) -> None:
        self.compiled: CompiledNetwork = compile_graph(graph, name)
        self.emulator = emulator
        self.arena = emulator.allocate(self.compiled.arena_bytes)
        address, count = emulator.symbol(f"{name}_steps"), len(self.compiled.program.steps)
        if emulator.symbols[f"{name}_steps"][1] != _STEP_BYTES * max(count, 1):
            raise ToolError(f"the firmware's {name} was built from another model; export and build it again")
        self.steps = np.frombuffer(emulator.read(address, _STEP_BYTES * count), "<u4").reshape(-1, 2).tolist()

    def fill(self, inputs: Sequence[np.ndarray]) -> None:
        for buffer, values in zip(self.compiled.program.inputs, inputs, strict=True):
            self.emulator.write(self.arena + self.compiled.plan.offsets[buffer], values.tobytes())

    def layers(self) -> Iterator[tuple[Block, list[list[int]]]]:
        """Each layer, with the addresses of its kernels and their parameters."""
        steps = iter(self.steps)
        for block in self.compiled.program.blocks:
            yield block, [next(steps) for _ in block.steps]

    def result(self, block: Block) -> bytes:
        assert block.result
        start = self.compiled.plan.address(block.result)
        return block.rows(self.emulator.read(self.arena + start, self.compiled.arena_bytes - start)).tobytes()
