"""`cause_config.h`: the reference's constants, for the C."""

from edgefault.graph import Graph
from edgefault.reference import disturbance, dsp
from edgefault.reference.cause import maps, pipeline, window
from edgefault.tasks.c_header import c_header, constants_of


def header(front: maps.Front, calibration: pipeline.Calibration, graph: Graph) -> str:
    rows, columns, channels = front.shape
    values = {
        "compact": front.compact,
        "map_places": rows * columns,
        "map_channels": channels,
        "used": front.used,
        "classes": graph.outputs[0].size,
        "least_confidence": calibration.least,
        "odds": calibration.odds(graph),
        "cosine": dsp.cosine_table(disturbance.CYCLE_FRAMES),
    }
    return c_header("cause", constants_of(window, maps, pipeline) | values)
