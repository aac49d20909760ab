"""`arc_config.h`: the reference's constants, for the C."""

from dataclasses import asdict

from edgefault.reference import dsp
from edgefault.reference.arc import cycle, inputs, memory, score
from edgefault.reference.arc import front as front_module
from edgefault.reference.arc import trip as trip_module
from edgefault.reference.arc.front import Front
from edgefault.reference.arc.score import Scorer
from edgefault.reference.arc.trip import Trip
from edgefault.tasks.c_header import c_header, constants_of

_FRONT_VALUES = """rate_hz mains_hz raw_window decimation roughness_lag ring grid_step first_decision
    heavy_counts quiet_counts shoulder_blocks off_mains_power"""


def header(front: Front, scorer: Scorer, trip: Trip) -> str:
    shapes = inputs.input_shapes(front)
    points, channels = shapes["time"]
    sizes = {
        "window_points": points,
        "grid_points": points + (1 if front.raw_window else cycle.CYCLE_POINTS),
        "time_bytes": points * channels,
        "rate_bytes": points * shapes["rate"][1],
        "spectrum_bins": shapes["spectrum"][0],
        "fft_points": inputs.fft_points(front),
        "cosine": dsp.cosine_table(inputs.fft_points(front)),
    }
    settings = {name: getattr(front, name) for name in _FRONT_VALUES.split()} | asdict(trip)
    learnt = {name: table for name, table in asdict(scorer).items() if len(table)}
    constants = constants_of(cycle, front_module, memory, inputs, score, trip_module)
    return c_header("arc", settings | constants | sizes | learnt)
