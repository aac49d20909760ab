"""A feeder as plain values, which a model file can store."""

import math
from collections import Counter
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from edgefault.errors import InputError

EARTHINGS = ("solid", "isolated", "coil")
MOST_SECTIONS = 250
KV_RANGE = (1, 52)
_ZERO_SEQUENCE_FACTOR = 3
_NF_PER_OHM = 16


def given_or(value: Any, default: float) -> float:
    """Tables leave what is unknown empty, zero or NaN."""
    return float(value) if value is not None and value > 0 else default


@dataclass(frozen=True)
class Line:
    """Impedances are at the mains frequency; 1 is the positive sequence and 0 the zero sequence."""

    name: str
    start: int
    end: int
    r1_ohm: float
    x1_ohm: float
    r0_ohm: float
    x0_ohm: float
    c1_nf: float
    c0_nf: float
    tie: bool = False
    """Normally open, at its `end`."""

    @classmethod
    def completed(cls, name: str, ends: list[int], *, tie: bool, **known: Any) -> "Line":
        """From `r_ohm` and `x_ohm`. What else is not known is taken to be as on an overhead line."""
        r_ohm, x_ohm = float(known["r_ohm"]), float(known["x_ohm"])
        c1_nf = given_or(known.get("c1_nf"), _NF_PER_OHM * math.hypot(r_ohm, x_ohm))
        r0_ohm = given_or(known.get("r0_ohm"), _ZERO_SEQUENCE_FACTOR * r_ohm)
        x0_ohm = given_or(known.get("x0_ohm"), _ZERO_SEQUENCE_FACTOR * x_ohm)
        return cls(
            name,
            ends[0],
            ends[1],
            r_ohm,
            x_ohm,
            r0_ohm,
            x0_ohm,
            c1_nf,
            given_or(known.get("c0_nf"), c1_nf),
            tie,
        )


@dataclass(frozen=True)
class Feeder:
    """Bus 0 is the substation's. Lines that are not ties point away from it."""

    name: str
    kv: float
    buses: list[str]
    lines: list[Line]
    load_kw: list[float]
    load_kvar: list[float]
    capacitor_kvar: list[float]
    short_circuit_mva: float = 200.0
    source_r_over_x: float = 0.1
    voltage_pu: float = 1.0

    @property
    def peak_v(self) -> float:
        """Nominal, to earth."""
        return self.kv * 1000 * math.sqrt(2 / 3)

    @property
    def sections(self) -> list[str]:
        return [line.name for line in self.lines]

    def described(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> "Feeder":
        fields: dict[str, Any] = description | {"lines": [Line(**line) for line in description["lines"]]}
        return cls(**fields)

    def bus_index(self, name: str) -> int:
        if name not in self.buses:
            some = ", ".join(self.buses[:40]) + (", ..." if len(self.buses) > 40 else "")
            raise InputError(f"The feeder {self.name} has no bus {name}. Its buses are {some}.")
        return self.buses.index(name)

    @cached_property
    def feeding_lines(self) -> dict[int, int]:
        """By bus, with the ties open."""
        return {line.end: index for index, line in enumerate(self.lines) if not line.tie}

    def path_to(self, bus: int) -> list[int]:
        """The lines from a bus back to the substation, with the ties open."""
        path = []
        while bus:
            path.append(self.feeding_lines[bus])
            bus = self.lines[path[-1]].start
        return path

    def checked(self) -> "Feeder":
        """The feeder with its lines turned away from the substation. Refuses what cannot be simulated."""
        if not 2 <= len(self.lines) <= MOST_SECTIONS:
            raise self._refusal(
                f"it has {len(self.lines)} sections, and a model takes 2 to {MOST_SECTIONS}",
                "Give one line for each section that a crew would patrol",
            )
        if not KV_RANGE[0] <= self.kv <= KV_RANGE[1]:
            raise self._refusal(
                f"its voltage is {self.kv:g} kV", f"Give {KV_RANGE[0]} to {KV_RANGE[1]} kV, line to line"
            )
        if not (1 <= self.short_circuit_mva <= 1e4 and self.source_r_over_x >= 0 and self.voltage_pu > 0):
            raise self._refusal("its source is not possible", "Give a short-circuit power of 1 to 10000 MVA")
        if twice := [name for name, count in Counter(self.sections).items() if count > 1]:
            raise self._refusal(f"two lines are called {twice[0]}", "Give each a name of its own")
        for line in self.lines:
            sound = (
                min(line.x1_ohm, line.x0_ohm) > 0
                and min(line.r1_ohm, line.r0_ohm, line.c1_nf, line.c0_nf) >= 0
            )
            if line.start == line.end or not sound or not math.isfinite(sum(list(asdict(line).values())[1:])):
                raise self._refusal(
                    f"line {line.name} is not possible",
                    "It needs two buses, a reactance above zero, and no negative or missing value",
                )
        for bus, kw, kvar in zip(self.buses, self.load_kw, self.load_kvar, strict=True):
            if not (0 <= kw < math.inf and math.isfinite(kvar)):
                raise self._refusal(f"the load at bus {bus} is {kw:g} kW", "Generation cannot be modelled")
        if not sum(self.load_kw[1:]):
            raise self._refusal("it has no load", "Give the usual load of each bus")
        return replace(self, lines=self._outward_lines())

    def _outward_lines(self) -> list[Line]:
        lines, reached = list(self.lines), [0]
        waiting = [index for index, line in enumerate(lines) if not line.tie]
        for bus in reached:
            for index in [index for index in waiting if bus in (lines[index].start, lines[index].end)]:
                line = lines[index]
                far = line.start + line.end - bus
                if far in reached:
                    raise self._refusal(
                        f"line {line.name} closes a loop",
                        "Mark one line of each loop as a tie; --ties closed then closes them",
                    )
                lines[index] = replace(line, start=bus, end=far)
                waiting.remove(index)
                reached.append(far)
        if cut_off := [name for bus, name in enumerate(self.buses) if bus not in reached]:
            raise self._refusal(
                f"bus {cut_off[0]} has no path to the substation, bus {self.buses[0]}, with the ties open",
                "Connect it, or leave it out",
            )
        return lines

    def _refusal(self, cause: str, remedy: str) -> InputError:
        return InputError(f"{self.name}: {cause}. {remedy}.")


@dataclass(frozen=True)
class State:
    """How the feeder differs from its data. Numbers are factors; `lines` and `loads` may have one each."""

    closed_ties: frozenset[int] = frozenset()
    earthing: str = "10"
    """One of EARTHINGS, or the ohms of a resistor."""
    mains_hz: float = 50
    frequency: float = 1.0
    voltage: float = 1.0
    short_circuit_power: float = 1.0
    lines: np.ndarray | float = 1.0
    loads: np.ndarray | float = 1.0
    capacitance: float = 1.0
    earthed_loads: bool = False
    """In star with an earthed neutral, and not in delta."""


@dataclass(frozen=True)
class Site:
    feeder: Feeder
    meters: list[int]
    ties_closed: bool = False
    earthing: str = "10"
    mains_hz: int = 50

    @property
    def ties(self) -> list[int]:
        return [index for index, line in enumerate(self.feeder.lines) if line.tie]

    @property
    def state(self) -> State:
        return State(frozenset(self.ties if self.ties_closed else ()), self.earthing, self.mains_hz)
