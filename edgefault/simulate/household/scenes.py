"""Circuits with a story: what is plugged in, when it switches, and when an arc starts."""

import math
from dataclasses import dataclass, replace

import numpy as np

from edgefault.data.adc import Adc
from edgefault.simulate.household import circuit, sensor
from edgefault.simulate.household.appliances import (
    APPLIANCES,
    ARCING_LOADS,
    MOTORS_AND_DIMMERS,
    PAPER_LOADS,
    worn,
)
from edgefault.simulate.household.draw import Draw
from edgefault.simulate.household.elements import Branch, Mains
from edgefault.simulate.household.faults import parallel_arc, with_series_arc

SCENE_S = 0.7
SPELL_S = 30.0
SPELL_EVENTS = 3  # 360 an hour
_CIRCUIT_A = 32
_CYCLE_POINTS = 2048
_HARMONICS = np.array([2, 3, 5, 7, 9, 11, 13, 17, 19, 23])
_ANGLES = np.linspace(0, 2 * np.pi, _CYCLE_POINTS + 1)
_SINES, _COSINES = (wave(_HARMONICS[:, None] * _ANGLES) for wave in (np.sin, np.cos))


@dataclass(frozen=True)
class Scene:
    mains: Mains
    branches: list[Branch]
    """If there is an arc, it is in the first."""
    load: str
    seconds: float = SCENE_S
    others: tuple[str, ...] = ()
    """The appliances beside `load`."""

    @property
    def onset_s(self) -> float:
        return self.branches[0].arc_s


@dataclass(frozen=True)
class Capture:
    scene: Scene
    samples: np.ndarray
    line_a: np.ndarray
    """The true line current, at the ADC's rate."""
    branch_a: np.ndarray
    """The true current in the first branch."""

    def arc_share(self, rate_hz: int) -> float:
        """The arcing branch's share of the RMS current, after the onset."""
        after = slice(max(round(self.scene.onset_s * rate_hz), 0), None)
        return float(self.branch_a[after].std() / (self.line_a[after].std() + 1e-9))


def capture(draw: Draw, scene: Scene, adc: Adc, *, wide: bool = False) -> Capture:
    factor = sensor.oversampling(adc)
    seconds = round(scene.seconds * adc.rate_hz) / adc.rate_hz
    line_a, branch_a = circuit.simulate(
        scene.mains, scene.branches, seconds, adc.rate_hz * factor, draw.integer(0, 2**31)
    )
    samples = (sensor.any_sensor if wide else sensor.design_sensor)(draw, adc, line_a)
    return Capture(scene, samples, line_a[::factor], branch_a[::factor])


def random_mains(draw: Draw, hertz: float, volts: float | None = None, *, wide: bool = False) -> Mains:
    """Within ±1% and 5% distortion; `wide` goes beyond the test conditions, for training."""
    volts = (volts or (230 if draw.chance(0.6) else 120)) * draw(0.93, 1.07)
    sizes = draw.generator.random(len(_HARMONICS)) / _HARMONICS * np.where(_HARMONICS == 2, 0.05, 1)
    phases = draw.generator.uniform(0, 2 * np.pi, len(_HARMONICS))
    harmonics = sizes * np.cos(phases) @ _SINES + sizes * np.sin(phases) @ _COSINES
    flat_top = draw(0.9, 1.03)
    distortion = np.clip(np.sin(_ANGLES), -flat_top, flat_top) - np.sin(_ANGLES) + draw(0, 0.2) * harmonics
    distortion *= draw(0, 0.08 if wide else 0.05) / math.sqrt(2) / (distortion.std() + 1e-9)
    cycle = np.sin(_ANGLES) + distortion
    drift = 0.022 if wide and draw.chance(0.3) else 0.01
    return Mains(
        volts=volts,
        hertz=hertz * (1 + draw(-drift, drift)),
        cycle=cycle * volts / cycle.std(),
        phase=draw(0, 1),
        line_ohms=draw(0.1, 0.7) * volts / 230,
        line_henries=draw.log(4e-5, 8e-4) * volts / 230,
        flicker=draw.small(0.006),
        noise_v=draw.small(0.5),
    )


def appliance(draw: Draw, mains: Mains, name: str, amperes: float | None = None) -> Branch:
    kind = APPLIANCES[name]
    most_a = _CIRCUIT_A if name == "water_heater" else 16
    return kind.branch(
        draw, mains, amperes or min(draw.log(kind.least_va, kind.most_va) / mains.volts, most_a)
    )


def switched_on(draw: Draw, load: Branch, at_s: float) -> Branch:
    return replace(load, on_s=at_s, bounce_s=draw(0, 0.004) if draw.chance(0.4) else 0.0)


def steady(draw: Draw, hertz: float, name: str, *, wide: bool = False) -> Scene:
    """One of the paper's loads alone at its rating, with an arc from half-way."""
    mains = random_mains(draw, hertz, wide=wide)
    load = appliance(draw, mains, name, PAPER_LOADS[name].rated_va / mains.volts)
    return Scene(mains, [with_series_arc(draw, mains, load, SCENE_S / 2 + draw(-0.01, 0.01))], name)


def busy(draw: Draw, hertz: float, *, arc: bool, wide: bool = False, names: list[str] | None = None) -> Scene:
    """One to four loads that switch on and off; an arc, if there is one, is in series with the first."""
    mains = random_mains(draw, hertz, wide=wide)
    names = names or list(APPLIANCES)
    count = int(draw.generator.choice([1, 2, 3, 4], p=[0.4, 0.3, 0.18, 0.12]))
    chosen = [draw.one_of([name for name in names if name in ARCING_LOADS] if arc else names)]
    chosen += [draw.one_of(names) for _ in range(count - 1)]
    branches = [appliance(draw, mains, name) for name in chosen]
    if wide:
        branches = [worn(draw, branch) for branch in branches]
    for index in range(int(arc), count):
        if draw.chance(0.45):  # captures often begin at the switch-on
            branches[index] = switched_on(draw, branches[index], 0.0 if draw.chance(0.15) else draw(0, 0.6))
        if draw.chance(0.25):
            branches[index].off_s = draw(max(branches[index].on_s, 0) + 0.03, SCENE_S + 0.1)
    if arc:
        onset_s = -0.05 if wide and draw.chance(0.15) else draw(0.08, 0.25)
        if onset_s > 0 and draw.chance(0.2 if wide else 0.12):
            branches[0] = switched_on(draw, branches[0], onset_s)
        branches[0] = with_series_arc(draw, mains, branches[0], onset_s)
    return Scene(mains, branches, chosen[0], others=tuple(chosen[1:]))


def masked(draw: Draw, hertz: float, name: str) -> Scene:
    """An arc in a small heater, beside a running appliance of up to five times its current."""
    mains = random_mains(draw, hertz, wide=True)
    heater_a = draw.log(2, 6)
    heater = appliance(draw, mains, "water_heater", heater_a)
    beside = appliance(draw, mains, name, min(heater_a * draw.log(0.7, 5), 16))
    arcing = with_series_arc(draw, mains, heater, draw(0.12, 0.25))
    return Scene(mains, [arcing, beside], "water_heater", others=(name,))


def crowded(draw: Draw, hertz: float, names: list[str]) -> Scene:
    """Three to five loads without an arc, with time to settle before and after they switch."""
    mains = random_mains(draw, hertz, wide=True)
    chosen = [draw.one_of(names if draw.chance(0.5) else list(APPLIANCES)) for _ in range(draw.integer(3, 5))]
    branches = [appliance(draw, mains, name) for name in chosen]
    for index, branch in enumerate(branches):
        if draw.chance(0.3):
            branches[index] = switched_on(draw, branch, draw(0, 0.6))
        elif draw.chance(0.3):
            branch.off_s = draw(0.25, 0.7)
    return Scene(mains, branches, chosen[0], 1.0, tuple(chosen[1:]))


def restless(draw: Draw, hertz: float) -> Scene:
    """One to four loads without an arc, whose demand steps every half second or so, not every few seconds."""
    mains = random_mains(draw, hertz, wide=True)
    names = [draw.one_of(MOTORS_AND_DIMMERS if draw.chance(0.7) else list(APPLIANCES)) for _ in range(4)]
    names = names[: draw.integer(1, 4)]
    branches = [appliance(draw, mains, name) for name in names]
    stepping = [replace(branch, step_chance=0.018 * bool(branch.step_chance)) for branch in branches]
    return Scene(mains, stepping, names[0], others=tuple(names[1:]))


def light_start(draw: Draw, hertz: float) -> Scene:
    """A capture that a light load's own inrush triggered."""
    scene = light_load(draw, hertz)
    first = switched_on(draw, scene.branches[0], draw(-0.002, 0.02))
    return replace(scene, branches=[first, *scene.branches[1:]], seconds=0.4)


def heavy_heater(draw: Draw, hertz: float, *, arc: bool) -> Scene:
    """Up to the standard's highest test current, where the line's inductance softens an arc's shoulders."""
    mains, onset_s = random_mains(draw, hertz, wide=True), draw(0.08, 0.25)
    heater = appliance(draw, mains, "water_heater", draw.log(12, 75))
    if draw.chance(0.6):
        heater = switched_on(draw, heater, onset_s)
    return Scene(
        mains, [with_series_arc(draw, mains, heater, onset_s) if arc else heater], "water_heater", 0.45
    )


def motor_start(draw: Draw, hertz: float) -> Scene:
    """A capture that a motor's own inrush triggered."""
    mains, name = random_mains(draw, hertz, wide=True), draw.one_of(MOTORS_AND_DIMMERS)
    motor = switched_on(draw, worn(draw, appliance(draw, mains, name)), draw(-0.005, 0.02))
    return Scene(mains, [motor], name, 0.3)


def light_load(draw: Draw, hertz: float) -> Scene:
    """What a circuit carries for most of the day: a few watts."""
    mains = random_mains(draw, hertz, wide=True)
    names = [
        draw.one_of(["idle_supply", "switching_supply", "fan_motor", "tungsten_lamp"])
        for _ in range(draw.integer(1, 2))
    ]
    branches = [appliance(draw, mains, name, draw.log(0.01, 0.5)) for name in names]
    if draw.chance(0.3):
        branches[0] = switched_on(draw, branches[0], draw(0, 0.1))
    return Scene(mains, branches, names[0], others=tuple(names[1:]))


def short_circuit(draw: Draw, mains: Mains, prospective_a: float) -> Scene:
    """A parallel arc, beside a running appliance half of the time."""
    mains, fault = parallel_arc(draw, mains, prospective_a, draw(0.08, 0.12))
    others = (draw.one_of(list(PAPER_LOADS)),) if draw.chance(0.5) else ()
    return Scene(mains, [fault, *(appliance(draw, mains, name) for name in others)], "cable", others=others)


def household_spell(draw: Draw, hertz: float, volts: float) -> Scene:
    """Half a minute of a household: a motor or dimmer starts, and two more switching events happen."""
    mains = random_mains(draw, hertz, volts)
    names = [
        draw.one_of(MOTORS_AND_DIMMERS),
        *(draw.one_of(list(APPLIANCES)) for _ in range(draw.integer(2, 3))),
    ]
    branches = [appliance(draw, mains, name) for name in names]
    for index in range(SPELL_EVENTS):
        at_s = draw(0.5, SPELL_S - 1)
        if index == 0 or draw.chance(0.5):
            branches[index] = switched_on(draw, branches[index], at_s)
        else:
            branches[index].off_s = at_s
    return Scene(mains, branches, "+".join(names), SPELL_S)
