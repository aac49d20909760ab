"""From records to decisions."""

import numpy as np

from edgefault.graph import Graph
from edgefault.reference import dsp
from edgefault.reference.disturbance import CYCLE_FRAMES, RECORD_FRAMES
from edgefault.reference.locate.decision import DECISION, Calibration, cascade
from edgefault.reference.locate.front import CYCLE_POINTS, Front
from edgefault.reference.locate.inputs import Seen, input_shapes, make_inputs
from edgefault.reference.network import run_network


def front_end(front: Front, signal: np.ndarray) -> tuple[list[np.ndarray], list[Seen]]:
    """`signal` is whole records, one after another. Each input has a row for each."""
    count = len(signal) // RECORD_FRAMES
    inputs = [np.zeros((count, *shape), np.int8) for shape in input_shapes(front).values()]
    seen = []
    for row in range(count):
        made, facts = make_inputs(front, signal[row * RECORD_FRAMES :][:RECORD_FRAMES])
        seen.append(facts)
        for array, values in zip(inputs, made, strict=True):
            array[row] = values
    return inputs, seen


def decide(front: Front, calibration: Calibration, graph: Graph, signal: np.ndarray) -> np.ndarray:
    inputs, seen = front_end(front, signal)
    if not seen:
        return np.zeros(0, DECISION)
    facts = {name: np.array([getattr(row, name) for row in seen]) for name in vars(seen[0])}
    outputs = run_network(graph, inputs)
    decisions = cascade(
        calibration, outputs, facts["first_phase"], facts["complete"], facts["healthy_before"]
    )
    decisions["input_hash"] = dsp.hash_rows(inputs)
    decisions["onset_frame"] = (
        facts["onset"] * (CYCLE_FRAMES // CYCLE_POINTS) * facts["step"] >> dsp.POSITION_BITS
    )
    decisions["lead_meter"], decisions["cleared"] = facts["lead"], facts["cleared"]
    decisions["clipped"] = facts["clipped"]
    return decisions
