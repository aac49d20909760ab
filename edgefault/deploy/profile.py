"""What a decision costs on the chip: instructions counted in the real ELF, and time estimated from them."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from edgefault.deploy.layers import profile_layers
from edgefault.device.board import CPU_HZ
from edgefault.device.elf_pipeline import ElfPipeline
from edgefault.device.emulator import Emulator
from edgefault.graph import read_graph

if TYPE_CHECKING:
    from edgefault.deploy.project import Project

# Counting is slow, so it takes every few decisions of long signals: some branches need a history.
_COUNT_EVERY = 11


@dataclass(frozen=True)
class Profile:
    instructions: int
    """Of the worst decision, with the feeding of its samples; summed, if there are several models."""
    signal_s: float
    """The signal that one decision covers."""
    decisions_counted: int
    estimated_ms: float
    """At 400 MHz and one instruction a cycle. Not measured on a chip."""
    estimated_load: float
    """That time as a share of `signal_s`."""
    network_instructions: int
    flash_bytes: int
    ram_bytes: int
    record_bytes: int
    layers: list[dict[str, Any]]


def estimated_ms(instructions: int) -> float:
    return 1000 * instructions / CPU_HZ


def measure(project: "Project") -> Profile:
    build = project.built()
    elf = build.elf.read_bytes()
    instructions, counted, signal_s, layers = 0, 0, 0.0, []
    for model in project.design.models:
        pipeline = ElfPipeline(elf, model.task)
        signals = model.parity_signals(project.design.app.profile_decisions, 0)
        costs = [cost for signal in signals for cost in pipeline.costs(signal, _COUNT_EVERY)]
        instructions += max(cost for _, cost in costs)
        counted += len(costs)
        signal_s = max(signal_s, sum(frames for frames, _ in costs) / len(costs) / project.design.rate_hz)
        layers += [
            {"task": model.task, **asdict(layer), "estimated_ms": estimated_ms(layer.instructions)}
            for layer in profile_layers(read_graph(model.tflite), Emulator(elf), f"{model.task}_net")
        ]
    return Profile(
        instructions=instructions,
        signal_s=signal_s,
        decisions_counted=counted,
        estimated_ms=estimated_ms(instructions),
        estimated_load=instructions / CPU_HZ / signal_s,
        network_instructions=sum(layer["instructions"] for layer in layers),
        layers=layers,
        **build.sizes,
    )
