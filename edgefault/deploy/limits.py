"""Refuses a model that the chip cannot hold or keep up with, before any time goes into compiling it."""

from edgefault.deploy.apps import Design
from edgefault.device.board import CPU_HZ
from edgefault.errors import InputError
from edgefault.graph import read_graph

FLASH_BYTES = DTCM_BYTES = 128 * 1024
# Less than any real image needs, so that only the hopeless is refused here. The linker has the last word.
_CODE_BYTES = 20 * 1024
_REMEDY = "Fit it with --size compact; a larger model runs on the host only."


def check_fit(design: Design) -> None:
    graphs = [read_graph(model.tflite) for model in design.models]
    weight_bytes = sum(graph.weight_bytes for graph in graphs)
    if weight_bytes > FLASH_BYTES - _CODE_BYTES:
        raise InputError(
            f"the model is too large for the STM32H750: its weights take {weight_bytes / 1024:.0f} KB, and "
            f"the {FLASH_BYTES // 1024} KB of flash has room for {(FLASH_BYTES - _CODE_BYTES) // 1024} KB "
            f"beside the code. {_REMEDY}"
        )
    for model, graph in zip(design.models, graphs, strict=True):
        # One arena protects; another serves the self-test and the parity channel.
        ram_bytes = 2 * max(operator.output.size for operator in graph.operators)
        if ram_bytes > DTCM_BYTES:
            raise InputError(
                f"the {model.task} model is too large for the STM32H750: it needs at least "
                f"{ram_bytes / 1024:.0f} KB of fast RAM, and there are {DTCM_BYTES // 1024} KB. {_REMEDY}"
            )
        most_macs = round(CPU_HZ * design.app.deadline_s(model) / 2)
        if graph.macs > most_macs:
            raise InputError(
                f"the {model.task} model is too slow for the STM32H750: a decision takes {graph.macs:,} "
                f"multiplications, and there is time for {most_macs:,} at best. {_REMEDY}"
            )
