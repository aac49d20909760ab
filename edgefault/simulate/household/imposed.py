"""An arc laid on a recorded current, as if the appliance were a resistor that varies.

The recording is scaled, point by point of the mains cycle, by what an arc does to a heater's current.
"""

from dataclasses import replace

import numpy as np

from edgefault.simulate.household import circuit, scenes
from edgefault.simulate.household.draw import Draw
from edgefault.simulate.household.faults import with_series_arc

_SOLVER_HZ = 50_000


def with_imposed_arc(
    draw: Draw, amperes: np.ndarray, rate_hz: int, hertz: float, volts: float, onset_s: float, seconds: float
) -> np.ndarray:
    """`amperes` holds two cycles or more, and its whole cycles are repeated to last `seconds`."""
    turns = _turns(amperes, rate_hz, hertz)
    whole = turns < turns[0] + np.floor(turns[-1] - turns[0])
    offset_a = amperes[whole].mean()
    amperes = np.resize(amperes[whole] - offset_a, round(seconds * rate_hz))
    turns = np.unwrap(np.resize(turns[whole], len(amperes)), period=1)

    mains = replace(scenes.random_mains(draw, hertz, volts), hertz=hertz, phase=turns[0] % 1)
    heater, seed = scenes.appliance(draw, mains, "water_heater", amperes.std()), draw.integer(0, 2**31)
    plain_a, arcing_a = (
        circuit.simulate(mains, [branch], seconds, _SOLVER_HZ, seed)[0]
        for branch in (heater, with_series_arc(draw, mains, heater, onset_s))
    )
    gains = np.clip((np.abs(arcing_a) + 1e-6) / (np.abs(plain_a) + 1e-6), 0, 1)
    return offset_a + amperes * np.interp(
        (turns - turns[0]) / hertz * _SOLVER_HZ, np.arange(len(gains)), gains
    )


def _turns(amperes: np.ndarray, rate_hz: int, hertz: float) -> np.ndarray:
    """The fundamental's phase, from a rising zero: a straight line through that of each cycle."""
    nominal = np.arange(len(amperes)) * hertz / rate_hz
    starts = np.searchsorted(nominal, np.arange(int(nominal[-1]) + 1))
    phasors = np.add.reduceat(1j * amperes * np.exp(-2j * np.pi * nominal), starts)[:-1]
    leads = np.unwrap(np.angle(phasors)) / (2 * np.pi)
    return nominal + np.polyval(np.polyfit(np.arange(len(leads)) + 0.5, leads, 1, w=np.abs(phasors)), nominal)
