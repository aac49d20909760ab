"""The circuits of IEC 62606's tests, as far as secondary sources describe them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from edgefault.simulate.household import scenes
from edgefault.simulate.household.draw import Draw
from edgefault.simulate.household.elements import Branch, Mains
from edgefault.simulate.household.faults import with_series_arc
from edgefault.simulate.household.scenes import Scene

RUNNING_S = 0.7  # before an arc starts in a running load

# Each masking load's current at 230 V, and the resistive current that the standard puts beside small ones.
MASKING_LOADS = {
    "vacuum_cleaner": (6.0, 0.0),
    "switching_supply": (2.5, 0.0),
    "compressor": (9.6, 0.0),
    "dimmer": (2.6, 0.0),
    "fluorescent_lamp": (0.8, 5.0),
    "electronic_halogen": (1.3, 5.0),
    "drill": (2.6, 0.0),
}


@dataclass(frozen=True)
class Case:
    kind: str
    load: str
    current_a: float
    make: Callable[[Draw, Mains], Scene]


def arc_cases(volts: float, series_a: Sequence[float], parallel_a: Sequence[float]) -> list[Case]:
    least_a = min(series_a)
    cases = [Case("series", "resistor", a, partial(_series, "water_heater", a)) for a in series_a]
    cases += [Case("closing", "resistor", a, partial(_closing, a)) for a in series_a]
    for name in MASKING_LOADS:
        cases.append(
            Case("masked", f"resistor beside {name}", least_a, partial(_beside, name, least_a, volts))
        )
        if (amperes := _masking_a(name, volts)) >= least_a:
            cases.append(Case("masked", name, amperes, partial(_series, name, amperes)))
    cases.append(Case("masked", "resistor with an EMI filter", least_a, partial(_filtered, least_a)))
    cases.append(Case("masked", "resistor on a long line", least_a, partial(_long_line, least_a)))
    return cases + [
        Case("parallel", "cable", a, partial(scenes.short_circuit, prospective_a=a)) for a in parallel_a
    ]


def unwanted_tripping_cases(volts: float) -> list[Case]:
    amperes = {name: _masking_a(name, volts) for name in MASKING_LOADS}
    return [Case("unwanted", name, a, partial(_on_and_off, name, a)) for name, a in amperes.items()]


def _masking_a(name: str, volts: float) -> float:
    return round(min(MASKING_LOADS[name][0] * 230 / volts, 16), 1)


def _arcing(draw: Draw, mains: Mains, load: Branch) -> Branch:
    return with_series_arc(draw, mains, load, RUNNING_S + draw(0, 0.02))


def _series(name: str, amperes: float, draw: Draw, mains: Mains) -> Scene:
    return Scene(mains, [_arcing(draw, mains, scenes.appliance(draw, mains, name, amperes))], name)


def _closing(amperes: float, draw: Draw, mains: Mains) -> Scene:
    onset_s = draw(0.1, 0.12)
    load = scenes.switched_on(draw, scenes.appliance(draw, mains, "water_heater", amperes), onset_s)
    return Scene(mains, [with_series_arc(draw, mains, load, onset_s)], "water_heater")


def _beside(name: str, amperes: float, volts: float, draw: Draw, mains: Mains) -> Scene:
    scene = _series("water_heater", amperes, draw, mains)
    masking = [scenes.appliance(draw, mains, name, _masking_a(name, volts))]
    if resistive_a := MASKING_LOADS[name][1]:
        masking.append(scenes.appliance(draw, mains, "water_heater", resistive_a))
    return replace(scene, branches=scene.branches + masking)


def _filtered(amperes: float, draw: Draw, mains: Mains) -> Scene:
    scene = _series("water_heater", amperes, draw, mains)
    capacitor = Branch(1e6, 1.0, filter_farads=0.22e-6, filter_ohms=0.5)
    return replace(scene, branches=[replace(scene.branches[0], filter_farads=0.22e-6), capacitor])


def _long_line(amperes: float, draw: Draw, mains: Mains) -> Scene:
    line = replace(mains, line_ohms=mains.line_ohms + 1, line_henries=mains.line_henries + 5e-5)
    return _series("water_heater", amperes, draw, line)


def _on_and_off(name: str, amperes: float, draw: Draw, mains: Mains) -> Scene:
    load = scenes.switched_on(draw, scenes.appliance(draw, mains, name, amperes), draw(0.1, 0.12))
    return Scene(mains, [replace(load, off_s=draw(1.6, 1.8))], name, 2.0)
