"""A feeder with its meters and sensors: everything that the front end is built for."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from edgefault.reference.disturbance import CYCLE_FRAMES, NOMINAL_COUNTS, PHASOR_BITS, trigger_floor
from edgefault.reference.locate.front import RATIO_BITS, Front
from edgefault.simulate.feeder.circuit import Circuit
from edgefault.simulate.feeder.feeder import Site

_LOOP_OHM = 200


@dataclass(frozen=True)
class Scales:
    """What the feeder makes of its signals. A model stores them, so that its front end never changes."""

    design_full_scale_a: float
    loads_a: list[float]
    """Each meter's usual peak current, or a tenth of the feeder's if that is more."""
    reach_ohm: float
    """From the source to the furthest bus."""

    @classmethod
    def of(cls, site: Site) -> "Scales":
        from edgefault.simulate.feeder.transients import Transients

        feeder, circuit = site.feeder, Circuit(site.feeder, site.state)
        whole_a, *loads_a = abs(Transients(circuit, [0, *site.meters]).steady[:, 1])
        s = np.array([1j * circuit.omega])
        impedances = circuit.solve(s, circuit.line_admittance(s), np.eye(circuit.nodes))[..., 0, 0]
        short_circuit_a = feeder.peak_v * feeder.short_circuit_mva / feeder.kv**2
        return cls(
            2.0 ** math.ceil(math.log2(1.25 * short_circuit_a)),
            [round(float(max(load_a, whole_a / 10)), 2) for load_a in loads_a],
            round(float(abs(impedances).max()), 3),
        )


@dataclass(frozen=True)
class Setup:
    site: Site
    scales: Scales
    full_scale_a: float
    paper: bool

    @property
    def rate_hz(self) -> int:
        return CYCLE_FRAMES * self.site.mains_hz

    @property
    def meter_names(self) -> list[str]:
        return [self.site.feeder.buses[bus] for bus in self.site.meters]

    @property
    def trigger_floor(self) -> int:
        return trigger_floor(self.full_scale_a)

    @cached_property
    def counts_per_unit(self) -> np.ndarray:
        """Of a frame's volts and amperes."""
        return np.repeat([NOMINAL_COUNTS / self.site.feeder.peak_v, 32768 / self.full_scale_a], 3).astype(
            np.float32
        )

    @cached_property
    def front(self) -> Front:
        scales = self.scales
        counts_per_a = 32768 / scales.design_full_scale_a

        def ratio(ohm: float) -> int:
            return round(ohm * NOMINAL_COUNTS / self.site.feeder.peak_v / counts_per_a * (1 << RATIO_BITS))

        return Front(
            round(self.full_scale_a / scales.design_full_scale_a * (1 << RATIO_BITS)),
            tuple(max(round(load_a * counts_per_a * (1 << PHASOR_BITS)), 1) for load_a in scales.loads_a),
            ratio(1.1 * scales.reach_ohm),
            ratio(2 * scales.reach_ohm + 20),
            ratio(_LOOP_OHM),
            self.paper,
        )

    def digitise(self, values: np.ndarray, counts_per_unit: Any = None) -> np.ndarray:
        """Frames of int16 from volts and amperes, which have their six channels on the last axis."""
        counts = values * (self.counts_per_unit if counts_per_unit is None else counts_per_unit)
        return np.clip(np.rint(counts, out=counts), -32768, 32767, out=counts).astype(np.int16)
