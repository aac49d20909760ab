"""Refuses a model that the chip cannot hold or keep up with, before any time goes into compiling it."""

from edgefault.deploy.design import Design
from edgefault.device.board import CPU_HZ
from edgefault.errors import InputError
from edgefault.graph import read_graph

FLASH_BYTES = 128 * 1024
_REMEDY = "Fit it with --size compact; a larger model runs on the host only."


def check_fit(design: Design) -> None:
    graphs = [read_graph(model.tflite) for model in design.models]
    weight_bytes = sum(graph.weight_bytes for graph in graphs)
    app = design.app
    if weight_bytes > app.weight_room_bytes:
        shares = ", ".join(
            f"{model.task} {graph.weight_bytes / 1024:.1f} KB"
            for model, graph in zip(design.models, graphs, strict=True)
        )
        raise InputError(
            f"the model is too large for the STM32H750: the weights take {weight_bytes / 1024:.1f} KB"
            f"{f' ({shares})' if graphs[1:] else ''}, and the {FLASH_BYTES // 1024} KB of flash has room for "
            f"{app.weight_room_bytes // 1024} KB beside the {app.name}'s code. {_REMEDY}"
        )
    for model, graph in zip(design.models, graphs, strict=True):
        tensor_bytes = max(operator.output.size for operator in graph.operators)
        if tensor_bytes > app.tensor_room_bytes:
            raise InputError(
                f"the {model.task} model is too large for the STM32H750: one layer needs "
                f"{tensor_bytes / 1024:.0f} KB of fast RAM, and there is room for "
                f"{app.tensor_room_bytes // 1024} KB. {_REMEDY}"
            )
        most_macs = round(CPU_HZ * app.deadline_s(model) / 2)
        if graph.macs > most_macs:
            raise InputError(
                f"the {model.task} model is too slow for the STM32H750: a decision takes {graph.macs:,} "
                f"multiplications, and there is time for {most_macs:,} at best. {_REMEDY}"
            )
