"""The parameters of a household circuit. `circuit.py` solves it.

    source ─ R ─ L ─┬─ gap ─┬─ valve ─ R ─ L ─ counter-voltage (a knee, or a DC link)
                    │       ├─ EMI filter: R ─ C
       other branches       ├─ auxiliary: R ─ C (start winding, power-factor or bulk capacitor)
                            └─ saturating iron

Every appliance is this one branch with other values. The gap is its switch, and the fault if it has one.
"""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

NEVER = math.inf


class Valve(IntEnum):
    NONE = 0
    BRIDGE = 1  # conducts either way once the voltage passes the counter-voltage
    DIODE = 2
    LEADING_EDGE = 3
    TRAILING_EDGE = 4
    BURST = 5


@dataclass(frozen=True)
class Mains:
    volts: float
    hertz: float
    cycle: np.ndarray
    """One cycle of the source in volts, with its first value repeated at the end."""
    phase: float
    line_ohms: float
    line_henries: float
    flicker: float
    noise_v: float

    @property
    def peak_v(self) -> float:
        return self.volts * math.sqrt(2)

    @property
    def omega(self) -> float:
        return 2 * math.pi * self.hertz


@dataclass
class Branch:
    ohms: float
    henries: float
    valve: Valve = Valve.NONE
    knee_v: float = 0.0
    knee_asymmetry: float = 0.0
    start_v: float = 0.0  # the valve opens only above this: a diac, or a lamp's re-ignition
    firing: float = 0.0  # share of the half cycle that a dimmer cuts
    firing_jitter: float = 0.0
    firing_asymmetry: float = 0.0
    soft_start: float = 0.0  # extra share that is cut at switch-on
    burst_duty: float = 1.0
    burst_half_cycles: float = 2.0
    link_farads: float = 0.0
    link_ohms: float = NEVER

    filter_farads: float = 2e-9
    filter_ohms: float = 5.0
    auxiliary_farads: float = 0.0
    auxiliary_ohms: float = 1.0
    auxiliary_s: float = NEVER  # how long after switch-on it stays in
    iron_knee_vs: float = NEVER
    iron_amperes_per_vs2: float = 0.0
    iron_ohms: float = 0.0
    remanence_vs: float = 0.0

    inrush: float = 1.0  # admittance at switch-on, against running
    inrush_s: float = 0.05
    inrush_sharpness: float = 2.0
    inductance_follows: float = 0.0  # 1 if inrush lowers the inductance too, as slip does
    saturation_per_a: float = 0.0  # of a series motor's field

    wander: float = 0.0  # of the load's demand, from one half cycle to the next
    step_chance: float = 0.0
    pulsation: float = 0.0
    pulsation_hz: float = 0.0
    ripple: float = 0.0
    ripple_hz: float = 0.0
    noise: float = 0.0
    noise_hz: float = 1e4
    noise_spread: float = 0.0  # from one half cycle to the next
    sparkiness: float = 0.0

    on_s: float = -NEVER
    off_s: float = NEVER
    bounce_s: float = 0.0

    arc_s: float = NEVER
    arc_v: float = 20.0
    arc_spread: float = 0.0
    reignition_v: float = 0.0  # above the arc voltage
    reignition_spread: float = 0.0
    polarity_bias: float = 0.0
    arc_tau_s: float = 3e-5
    arc_least_a: float = 0.1
    arc_noise: float = 0.0
    arc_noise_hz: float = 1e4
    miss_chance: float = 0.0
    contact_chance: float = 0.0
    leak_siemens: float = 1e-5
