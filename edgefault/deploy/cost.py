"""What a pipeline costs on the chip, counted in a bare Cortex-M7 image of it."""

import io
from dataclasses import dataclass

import numpy as np
from elftools.elf.elffile import ELFFile

from edgefault.device.elf_pipeline import ElfPipeline
from edgefault.device.native import HasPipeline, pipeline_files
from edgefault.device.toolchain import build_elf


@dataclass(frozen=True)
class Cost:
    """Of the front end, the network and the decision; not of the application around them."""

    instructions: int
    """Of the worst decision that was counted."""
    flash_bytes: int
    ram_bytes: int
    """State, arena and stack."""


def count_cost(pipeline: HasPipeline, signal: np.ndarray, every: int = 1) -> Cost:
    elf = build_elf(pipeline_files(pipeline), [f"{pipeline.task}_pipeline"])
    chip = ElfPipeline(elf, pipeline.task)
    instructions = max(cost for _, cost in chip.costs(signal, every))
    flash_bytes = sum(segment["p_filesz"] for segment in ELFFile(io.BytesIO(elf)).iter_segments("PT_LOAD"))
    return Cost(instructions, flash_bytes, chip.ram_bytes)
