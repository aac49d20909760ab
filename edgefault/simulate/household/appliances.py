"""Appliances as branches of the household circuit, each with the spread of its kind."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from edgefault.simulate.household.draw import Draw
from edgefault.simulate.household.elements import Branch, Mains, Valve

# As a share of the current. An arc's own noise reaches the same: a quarter of 45 V across a 230 V heater.
_MOST_NOISE = 0.05


def heater(draw: Draw, mains: Mains, ohms: float) -> Branch:
    return Branch(ohms, ohms * draw.log(5e-7, 3e-5), inrush=draw(1, 1.15), inrush_s=draw(0.1, 1))


def tungsten(draw: Draw, mains: Mains, ohms: float) -> Branch:
    # The filament cools between peaks, so its resistance swings at twice the mains frequency.
    lamp = replace(heater(draw, mains, ohms), pulsation=draw(0, 0.15), pulsation_hz=2 * mains.hertz)
    return replace(lamp, inrush=draw(5, 13), inrush_s=draw.log(0.002, 0.02), inrush_sharpness=draw(1.2, 2))


def _phase_controlled(draw: Draw, load: Branch, valve: Valve) -> Branch:
    cut = draw(0.08, 0.72)
    kept = math.sqrt(1 - cut + math.sin(2 * math.pi * cut) / (2 * math.pi))
    return replace(
        load,
        valve=valve,
        ohms=load.ohms * kept,
        henries=load.henries * kept + draw.log(5e-5, 1.5e-3),
        firing=cut,
        firing_jitter=draw.small(0.008),
        firing_asymmetry=draw.normal(0.01),
        soft_start=draw(0, 0.9 - cut) if draw.chance(0.4) else 0.0,
        filter_farads=draw.log(1e-8, 2e-7),
    )


def dimmer(draw: Draw, mains: Mains, ohms: float) -> Branch:
    valve = Valve.TRAILING_EDGE if draw.chance(0.25) else Valve.LEADING_EDGE
    dimmed = _phase_controlled(draw, tungsten(draw, mains, ohms), valve)
    if dimmed.soft_start:
        return replace(dimmed, inrush=draw(1, 3), inrush_s=draw.log(0.05, 0.6))
    return dimmed


def burst_heater(draw: Draw, mains: Mains, ohms: float) -> Branch:
    return replace(
        heater(draw, mains, ohms),
        valve=Valve.BURST,
        burst_duty=draw(0.15, 0.85),
        burst_half_cycles=(1, 2, 2, 2, 4, 6, 10)[draw.integer(0, 6)],
        firing=draw.small(0.06),
    )


def _inductive(mains: Mains, ohms: float, power_factor: float) -> Branch:
    return Branch(ohms * power_factor, ohms * math.sqrt(1 - power_factor**2) / mains.omega)


def _with_iron(draw: Draw, mains: Mains, load: Branch, ohms: float, magnetising: float) -> Branch:
    """`magnetising` is the iron's peak current when running, against the load's."""
    peak_vs = mains.peak_v / mains.omega
    knee = draw(0.45, 0.8)
    return replace(
        load,
        iron_knee_vs=knee * peak_vs,
        iron_amperes_per_vs2=magnetising * mains.peak_v / ohms / ((1 - knee) * peak_vs) ** 2,
        iron_ohms=ohms * draw(0.03, 0.15),
        remanence_vs=draw(-0.4, 0.4) * peak_vs,
    )


def inductor(draw: Draw, mains: Mains, ohms: float) -> Branch:
    return _with_iron(draw, mains, _inductive(mains, ohms, draw(0.1, 0.6)), ohms, draw.small(0.15))


def capacitor(draw: Draw, mains: Mains, ohms: float) -> Branch:
    return Branch(1e6, 1.0, filter_farads=1 / (mains.omega * ohms), filter_ohms=draw.log(0.1, 2))


def transformer(draw: Draw, mains: Mains, ohms: float) -> Branch:
    load = supply(draw, mains, ohms) if draw.chance(0.5) else _inductive(mains, ohms, draw(0.9, 0.99))
    return _with_iron(draw, mains, load, ohms, draw.log(0.03, 0.4))


def induction_motor(draw: Draw, mains: Mains, ohms: float) -> Branch:
    motor = replace(
        _inductive(mains, ohms * 1.05, draw(0.5, 0.97)),
        inrush=draw(1.5, 6.5),
        inrush_s=draw.log(0.04, 0.5),
        inrush_sharpness=draw(2, 8),
        inductance_follows=draw(0.7, 1),
        wander=draw.small(0.03),
        step_chance=0.002,
        ripple=draw.small(0.06),  # slot harmonics
        ripple_hz=draw(400, 1800),
    )
    if draw.chance(0.5):
        motor = replace(
            motor, auxiliary_farads=draw(0.1, 0.5) / (mains.omega * ohms), auxiliary_ohms=ohms * draw(0.2, 1)
        )
    return _with_iron(draw, mains, motor, ohms, draw.small(0.25))


def compressor(draw: Draw, mains: Mains, ohms: float) -> Branch:
    """Its piston loads it once a turn, a slip below the mains frequency. A capacitor starts it."""
    motor = induction_motor(draw, mains, ohms)
    return replace(
        motor,
        inrush=draw(4, 7),
        pulsation=draw.small(0.3),
        pulsation_hz=mains.hertz * draw(0.94, 0.985) / draw.integer(1, 2),
        auxiliary_farads=draw(0.8, 2) / (mains.omega * ohms),
        auxiliary_ohms=ohms * draw(0.25, 0.6),
        auxiliary_s=motor.inrush_s * draw(0.8, 1.5),
    )


def brushed_motor(draw: Draw, mains: Mains, ohms: float) -> Branch:
    saturation, inrush = draw.log(0.1, 3), draw(2, 6)
    motor = _inductive(mains, ohms, draw(0.88, 0.985))
    # Saturation would raise the running current; more back-EMF brings it back to its rating.
    unsaturated = motor.ohms / (1 / inrush + (1 - 1 / inrush) / (1 + 0.85 * saturation))
    return replace(
        motor,
        ohms=unsaturated,
        henries=motor.henries * (1 + saturation),
        saturation_per_a=saturation * ohms / mains.peak_v,
        inrush=inrush * unsaturated / motor.ohms,
        inrush_s=draw.log(0.02, 0.25),
        inrush_sharpness=draw(1.2, 2.5),
        wander=draw.small(0.06),
        step_chance=0.004,
        ripple=draw.small(0.15),
        ripple_hz=draw.log(300, 12_000),
        noise=draw.small(_MOST_NOISE),
        noise_hz=draw.log(1000, 40_000),
        sparkiness=draw(0, 1),
        filter_farads=draw.log(1e-8, 3e-7),
    )


def worn(draw: Draw, load: Branch) -> Branch:
    """A third of brushed motors, with brushes that bounce and spark beyond the test conditions."""
    if not load.saturation_per_a or not draw.chance(1 / 3):
        return load
    return replace(load, noise=draw(0.01, 0.08), noise_hz=draw.log(200, 5000), noise_spread=draw(0.2, 0.8))


def triac_motor(draw: Draw, mains: Mains, ohms: float) -> Branch:
    return _phase_controlled(draw, brushed_motor(draw, mains, ohms), Valve.LEADING_EDGE)


def half_wave(draw: Draw, mains: Mains, ohms: float) -> Branch:
    """A hair dryer or blender on its low setting."""
    load = (brushed_motor if draw.chance(0.65) else heater)(draw, mains, ohms / math.sqrt(2))
    return replace(load, valve=Valve.DIODE, knee_v=1.0)


def washing_machine(draw: Draw, mains: Mains, ohms: float) -> Branch:
    motor = (triac_motor if draw.chance(0.4) else induction_motor)(draw, mains, ohms)
    return replace(motor, pulsation=draw(0.02, 0.2), pulsation_hz=draw.log(0.7, 20))


def _electronic(draw: Draw, mains: Mains, ohms: float, load: Branch) -> Branch:
    """A bridge, an X capacitor and a converter's ripple and noise."""
    return replace(
        load,
        valve=Valve.BRIDGE,
        filter_farads=min(draw.log(5e-8, 2e-6), 0.5 / (mains.omega * ohms)),
        filter_ohms=draw.log(1, 20),
        ripple=draw.small(0.1),
        ripple_hz=draw(18_000, 70_000),
        noise=draw.small(_MOST_NOISE),
        noise_hz=draw.log(2000, 50_000),
        sparkiness=draw(0, 0.5),
    )


def supply(draw: Draw, mains: Mains, ohms: float, smoothing: tuple[float, float] = (8, 50)) -> Branch:
    """A rectifier into a capacitor. `smoothing` is the DC link's time constant, in radians of the mains."""
    link_ohms = ohms * draw(2.4, 3)
    rectifier = Branch(
        ohms * draw(0.008, 0.05),
        ohms / mains.omega * draw.log(0.001, 0.06),
        knee_v=1.5,
        link_ohms=link_ohms,
        link_farads=draw.log(*smoothing) / (mains.omega * link_ohms),
        inrush=draw(0.2, 1),  # a cold thermistor
        inrush_s=draw(0.05, 0.5),
        wander=draw.small(0.3) * draw(0, 1),
        step_chance=0.01,
    )
    return _electronic(draw, mains, ohms, rectifier)


def idle_supply(draw: Draw, mains: Mains, ohms: float) -> Branch:
    """At light load a converter works in bursts, so its rectifier's pulses come and go."""
    return replace(
        supply(draw, mains, ohms),
        wander=draw(0.1, 0.8),
        pulsation=draw(0, 1),
        pulsation_hz=draw.log(2, 80),
        filter_farads=draw(0.1, 0.9) / (mains.omega * ohms),
    )


def led_lamp(draw: Draw, mains: Mains, ohms: float) -> Branch:
    driver = corrected_supply(draw, mains, ohms) if draw.chance(0.4) else supply(draw, mains, ohms, (1.5, 15))
    return replace(driver, wander=draw.small(0.01), step_chance=0.0)


def corrected_supply(draw: Draw, mains: Mains, ohms: float) -> Branch:
    """Power-factor correction: once its link is charged, a resistor with a dead band at the zero."""
    dead = draw.small(0.25)
    converter = Branch(
        ohms * (1 - 1.25 * dead),
        ohms * draw.log(5e-6, 2e-4),
        knee_v=1.5 + dead * mains.peak_v,
        inrush=draw(0.1, 1),
        inrush_s=draw.log(0.02, 0.3),
        auxiliary_farads=draw(2, 10) / (mains.omega * ohms),
        auxiliary_ohms=draw.log(3, 20),
        auxiliary_s=draw(0.002, 0.006),
        wander=draw.small(0.25) * draw(0, 1),
        step_chance=0.005,
    )
    return _electronic(draw, mains, ohms, converter)


def induction_cooker(draw: Draw, mains: Mains, ohms: float) -> Branch:
    cooker = corrected_supply(draw, mains, ohms)
    return replace(
        cooker,
        ripple=draw(0.02, 0.2),
        ripple_hz=draw(19_000, 40_000),
        filter_farads=draw(1e-6, 5e-6),
        wander=draw.small(0.03),
        auxiliary_farads=0.0,
    )


def microwave_oven(draw: Draw, mains: Mains, ohms: float) -> Branch:
    """A saturating transformer and a voltage doubler, whose two half cycles differ."""
    knee = draw(0.2, 0.45)
    doubler = replace(
        _inductive(mains, ohms * (1 - 1.15 * knee), draw(0.85, 0.97)),
        valve=Valve.BRIDGE,
        knee_v=knee * mains.peak_v,
        knee_asymmetry=draw(-0.3, 0.3),
        inrush=draw(0.2, 1),  # the magnetron's filament is cold
        inrush_s=draw(0.1, 1),
        noise=draw.small(_MOST_NOISE / 2),
        filter_farads=draw.log(1e-7, 5e-7),
    )
    return _with_iron(draw, mains, doubler, ohms, draw(0.15, 0.6))


def fluorescent_lamp(draw: Draw, mains: Mains, ohms: float) -> Branch:
    """A choke and a discharge, which is an arc that re-ignites on time; or an electronic ballast."""
    if draw.chance(0.35):
        return led_lamp(draw, mains, ohms)
    lamp_v = draw(0.3, 0.45) * mains.volts
    return replace(
        _inductive(mains, ohms * 0.85, draw(0.1, 0.2)),
        valve=Valve.BRIDGE,
        knee_v=lamp_v,
        knee_asymmetry=draw.normal(0.02),
        start_v=lamp_v * draw(1.1, 1.6),
        inrush=draw(1, 1.8),
        inrush_s=draw(0.1, 0.6),
        inductance_follows=1.0,
        noise=draw.small(_MOST_NOISE / 2),
        auxiliary_farads=draw(0.5, 0.8) / (mains.omega * ohms) if draw.chance(0.3) else 0.0,
        auxiliary_ohms=draw(1, 5),
    )


def electronic_halogen(draw: Draw, mains: Mains, ohms: float) -> Branch:
    """A diac restarts the converter in every half cycle, which leaves a shoulder."""
    lamp = _electronic(draw, mains, ohms, tungsten(draw, mains, ohms))
    return replace(
        lamp, start_v=draw(0.08, 0.35) * mains.peak_v, inrush=draw(1.5, 5), ripple=draw(0.03, 0.25)
    )


@dataclass(frozen=True)
class Appliance:
    make: Callable[[Draw, Mains, float], Branch]
    rated_va: float
    least_va: float
    most_va: float

    def branch(self, draw: Draw, mains: Mains, amperes: float) -> Branch:
        return self.make(draw, mains, mains.volts / amperes)


# The paper's twelve, at its ratings; where the power factor is poor, volt-amperes exceed its watts.
PAPER_LOADS = {
    "led_lamps": Appliance(led_lamp, 200, 20, 400),
    "fluorescent_lamp": Appliance(fluorescent_lamp, 90, 60, 600),
    "vacuum_cleaner": Appliance(brushed_motor, 210, 200, 2200),
    "switching_supply": Appliance(supply, 600, 20, 1000),
    "water_dispenser": Appliance(heater, 350, 100, 1200),
    "refrigerator": Appliance(compressor, 280, 100, 500),
    "induction_cooker": Appliance(induction_cooker, 2100, 800, 3500),
    "microwave_oven": Appliance(microwave_oven, 1200, 900, 1800),
    "water_heater": Appliance(heater, 1500, 1000, 7400),
    "washing_machine": Appliance(washing_machine, 230, 200, 1200),
    "bathroom_heater": Appliance(heater, 1800, 500, 3000),
    "electric_iron": Appliance(heater, 1600, 800, 2600),
}
APPLIANCES = PAPER_LOADS | {
    "compressor": Appliance(compressor, 2200, 600, 2800),
    "dimmer": Appliance(dimmer, 600, 60, 1200),
    "electronic_halogen": Appliance(electronic_halogen, 300, 50, 600),
    "drill": Appliance(triac_motor, 600, 300, 1600),
    "half_wave": Appliance(half_wave, 600, 150, 1500),
    "burst_heater": Appliance(burst_heater, 1000, 300, 3000),
    "corrected_supply": Appliance(corrected_supply, 600, 60, 3000),
    "fan_motor": Appliance(induction_motor, 150, 40, 1500),
    "tungsten_lamp": Appliance(tungsten, 100, 40, 1000),
    "transformer": Appliance(transformer, 300, 30, 1200),
    "inductor": Appliance(inductor, 500, 100, 1500),
    "idle_supply": Appliance(idle_supply, 5, 2, 40),
    "capacitor": Appliance(capacitor, 200, 20, 1200),
}
MOTORS_AND_DIMMERS = [
    "vacuum_cleaner",
    "refrigerator",
    "washing_machine",
    "compressor",
    "dimmer",
    "drill",
    "half_wave",
    "fan_motor",
]
# A burst-fired heater has long spells without current, and so without an arc. A capacitor is no
# appliance, and an idle supply draws too little to keep an arc alight.
ARCING_LOADS = [name for name in APPLIANCES if name not in ("burst_heater", "capacitor", "idle_supply")]
