"""What can happen on a feeder, as ports that are switched in."""

from dataclasses import dataclass

import numpy as np

from edgefault.reference.locate.decision import TYPES, faulted_phases
from edgefault.simulate.feeder.circuit import Circuit

_OPEN_OHM = 1e8
_CAPACITOR_LOSS = 0.01
_ONE, _ACROSS, _BOTH, _AGAINST = (1, 0, 0), (0, 1, -1), (0, 1, 1), (2, -1, -1)
# Each port is a combination of the phases, the special one first, and a multiple of the event's impedance.
# The ports of one event do not couple, so each is solved alone.
_BALANCED = ((_AGAINST, 6), (_ACROSS, 2))
_PORTS = {
    "line_to_ground": ((_ONE, 1),),
    "line_to_line": ((_ACROSS, 1),),
    "two_phase_to_ground": ((_ACROSS, 2), (_BOTH, 2)),
    "three_phase": _BALANCED,
    "open_conductor": ((_ONE, 1),),
    "load_step": _BALANCED,
    "single_phase_load_step": ((_ACROSS, 3),),
    "capacitor_switching": _BALANCED,
    "quiet": (),
}


@dataclass(frozen=True)
class Event:
    kind: str
    place: int
    """A line for a fault, and a bus for anything else."""
    ohm: complex = 0
    """From each faulted phase to earth, or between the two of a line-to-line fault. For a load or a capacitor
    it is the impedance in star at the mains frequency; a negative one is switched off."""
    phase: int = 0
    """The one that differs from the other two."""
    position: float = 0.5
    angle: float = 0.0
    """Of the substation's phase a voltage, as a cosine. A break waits for a zero of its current."""
    lasts_cycles: float | None = None
    """The fault clears at its next current zero."""
    is_ending: bool = False
    """The fault was there before, and the event is its clearing."""

    @property
    def on_line(self) -> bool:
        return self.kind in TYPES

    @property
    def label(self) -> str:
        return self.kind if self.on_line and not self.is_ending else "normal"

    @property
    def phases(self) -> str:
        return faulted_phases(TYPES.index(self.label), self.phase)

    def ports(self, circuit: Circuit, s: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each one's phase weights and impedance; for a break, which is in series, its admittance."""
        if self.kind == "open_conductor":
            impedance = np.full(len(s), 1 / _OPEN_OHM)
        elif self.kind == "capacitor_switching":
            impedance = abs(self.ohm) * (_CAPACITOR_LOSS + circuit.omega / s)
        else:
            impedance = circuit.load_impedance(self.ohm, s)
        return [
            (np.array([weights[(phase - self.phase) % 3] for phase in range(3)]), multiple * impedance)
            for weights, multiple in _PORTS[self.kind]
        ]
