"""`locate_config.h`: the reference's constants, for the C."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from edgefault.reference import disturbance, dsp
from edgefault.reference.locate import decision, inputs
from edgefault.reference.locate import front as front_module
from edgefault.tasks.c_header import c_header, constants_of
from edgefault.tasks.locate.setup import Setup


def header(setup: Setup, calibration: decision.Calibration | None = None) -> str:
    """Without a calibration it serves the front end alone."""
    front = setup.front
    shapes = inputs.input_shapes(front)
    constants: dict[str, Any] = asdict(front) | constants_of(front_module, inputs, decision)
    constants |= {f"{name}_bytes": math.prod(shapes.get(name, (0,))) for name in ("waves", "phasors")}
    constants |= {
        "rate_hz": setup.rate_hz,
        "meters": front.meters,
        "sections": len(setup.site.feeder.lines),
        "types": len(decision.TYPES),
        "trigger_floor": setup.trigger_floor,
        "phase_masks": decision.PHASE_MASKS,
        "cosine": dsp.cosine_table(disturbance.CYCLE_FRAMES),
    }
    if calibration:
        constants["least_fit"] = calibration.least_fit
        for name in ("type_weights", "section_weights"):
            table = getattr(calibration, name)
            constants[name] = table[: np.count_nonzero(table) + 1]
    return c_header("locate", constants)
