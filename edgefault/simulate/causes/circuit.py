"""A 10 kV feeder as two three-phase nodes, stepped in time with gaps that strike and go out.

    source ─ bus ─ meter ─ line ─ far node ─ load

The bus carries the capacitance of all other feeders, and the source's neutral carries the earthing. The
linear part is stepped exactly; gaps and surges are currents drawn from one of the nodes.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np
import scipy.linalg

from edgefault.simulate.household.draw import Draw

STEPS_A_CYCLE = 512
PEAK_V = 10_000 * math.sqrt(2 / 3)
EARTH = 3
PHASES = np.exp(-2j * np.pi / 3 * np.arange(3))

_SOURCE, _BUS, _LINE, _FAR, _LOAD = (slice(start, start + 3) for start in range(0, 15, 3))
_COIL, _STATES = 15, 16
_COMMON = np.full((3, 3), 1 / 3)
_DIFFERENTIAL = np.eye(3) - _COMMON


class Gap(NamedTuple):
    """A path from a phase to another, or to earth. Times are in cycles, and voltages in phase peaks."""

    phase: int
    other: int
    start: float
    end: float = math.inf
    """It strikes no more after this, and goes out at the next current zero."""
    strike: float = 0.0
    restrike: float = 0.0
    scatter: float = 0.0
    """Of `restrike`, from one strike to the next."""
    strikes: float = math.inf
    burn: float = 0.0
    """It outlives current zeros for so long after each strike."""
    rest: float = 0.0
    first_ohms: float = 1.0
    last_ohms: float = 1.0
    settle: float = 1.0
    """The time constant between the two resistances, as the path carbonises or erodes."""
    drop: float = 0.0
    """The voltage across it that does not depend on the current: an arc's, or an arrester's."""
    flicker: float = 0.0
    """The spread of its resistance's logarithm, as the arc moves."""
    flicker_time: float = 1.0


_STRIKE, _DROP = map(Gap._fields.index, ("strike", "drop"))
_SWEEPS = 8


@dataclass(frozen=True)
class Feeder:
    hz: float
    earthing: str
    slope: np.ndarray
    """The states' derivatives, from the states and then the three source voltages."""
    meter: np.ndarray
    """Three voltages and three currents, from the states."""
    bus_f: float
    far_f: float
    load_a: float


def random_feeder(draw: Draw, hz: float) -> Feeder:
    omega = 2 * math.pi * hz
    bus_f, far_f = draw.log(1e-6, 15e-6), draw.log(0.2e-6, 2e-6)
    km = draw.log(0.8e-6 / bus_f + 0.8e-6 / far_f, 12)  # a shorter line would ring faster than the steps
    source_h, load_a, power_factor = draw.log(0.4, 2) / omega, draw.log(12, 300), draw(0.8, 0.99)
    earthing = draw.one_of(["coil"] * 11 + ["isolated"] * 4 + ["resistor"] * 3 + ["solid"] * 2)
    earth_s = 3 * omega * (bus_f + far_f)
    neutral_ohms = {"resistor": draw.log(6, 40), "solid": draw.log(0.1, 1)}.get(
        earthing, 1 / (earth_s * draw.log(0.025, 0.2))
    )
    per_coil_h = omega * earth_s * draw(0.9, 1.35) if earthing == "coil" else 0.01 * omega * earth_s
    # Skin effect and the earth's resistance damp the line's ringing; one resistor across it stands for both.
    across_s = 2 * far_f / draw.log(0.3e-3, 3e-3)
    line_ohms = km * (0.3 * _DIFFERENTIAL + 0.9 * _COMMON)
    per_line_h = (_DIFFERENTIAL / 1.1e-3 + _COMMON / 3.8e-3) / km
    load_s = load_a / PEAK_V

    state = np.eye(_STATES, _STATES + 3)
    emf = np.eye(3, _STATES + 3, _STATES)
    source, bus, line, far, load = (state[part] for part in (_SOURCE, _BUS, _LINE, _FAR, _LOAD))
    neutral = -neutral_ohms * (source.sum(axis=0) + state[_COIL])
    metered = line + across_s * (bus - far)
    unbalance = np.diag([1 + draw.normal(0.04) for _ in range(3)])
    drawn = load_s * power_factor * _DIFFERENTIAL @ unbalance @ _DIFFERENTIAL @ far + load
    slope = np.vstack(
        [
            (neutral + emf - bus - 0.15 * omega * source_h * source) / source_h,
            (source - metered - _DIFFERENTIAL @ bus / draw.log(10, 150)) / bus_f,
            per_line_h @ (bus - far - line_ohms @ line),
            (metered - drawn) / far_f,
            omega * (load_s * math.sqrt(1 - power_factor**2) * _DIFFERENTIAL @ far - 0.2 * load),
            per_coil_h * neutral,
        ]
    )
    return Feeder(hz, earthing, slope, np.vstack([bus, metered])[:, :_STATES], bus_f, far_f, load_a)


def solve(
    feeder: Feeder,
    emf: np.ndarray,
    surge: np.ndarray,
    gaps: list[Gap],
    *,
    downstream: bool,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The meter's volts and amperes, and which gaps conduct, with a row per step.

    `emf` is the source's complex voltages, and the circuit starts in the steady state of its first row.
    `surge` is the step in voltage that injected charge would give the struck node.
    """
    step_s = 1 / (feeder.hz * STEPS_A_CYCLE)
    node, node_f = (_FAR, feeder.far_f) if downstream else (_BUS, feeder.bus_f)
    continuous = np.zeros((_STATES + 6, _STATES + 6))
    continuous[:_STATES, : _STATES + 3] = feeder.slope
    continuous[node, _STATES + 3 :] = np.eye(3) / node_f
    step = scipy.linalg.expm(continuous * step_s)[:_STATES]
    turn = np.exp(2j * np.pi / STEPS_A_CYCLE)
    start = np.linalg.solve(turn * np.eye(_STATES) - step[:, :_STATES], step[:, _STATES:-3] @ emf[0]).real
    inputs = np.hstack([emf.real, surge * (node_f / step_s)])
    table = np.array(gaps, float).reshape(len(gaps), len(Gap._fields))
    states, conducting = _run(np.ascontiguousarray(step.T), start.copy(), inputs, table, node.start, seed)
    return states @ feeder.meter.T, conducting


@numba.njit(cache=True, error_model="numpy")
def _run(
    step: np.ndarray, start: np.ndarray, inputs: np.ndarray, gaps: np.ndarray, node: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    np.random.seed(seed)
    states, conducting = np.zeros((len(inputs), _STATES)), np.zeros((len(inputs), len(gaps)), np.bool_)
    # How each gap's current moves the states, and the resistance that the circuit shows it within a step.
    response, seen_ohms = np.zeros((len(gaps), _STATES)), np.zeros(len(gaps))
    for index in range(len(gaps)):
        for end, sign in ((int(gaps[index, 0]), 1.0), (int(gaps[index, 1]), -1.0)):
            for row in range(_STATES if end != EARTH else 0):
                response[index, row] += sign * step[_STATES + 3 + end, row]
        seen_ohms[index] = _across(response[index], node, gaps[index])
    struck, changed_at = np.zeros(len(gaps)), np.full(len(gaps), -np.inf)
    level, direction = gaps[:, _STRIKE].copy(), np.zeros(len(gaps))
    ohms, amperes = np.zeros(len(gaps)), np.zeros(len(gaps))
    before, wander = start, np.zeros(len(gaps))
    for at in range(len(inputs)):
        now, cycles, paths = states[at], at / STEPS_A_CYCLE, 0
        for column in range(_STATES + 6):
            value = before[column] if column < _STATES else inputs[at, column - _STATES]
            for row in range(_STATES):
                now[row] += step[column, row] * value
        for index in range(len(gaps)):
            gap = gaps[index]
            begin, end_at, _, restrike, scatter, strikes, burn, rest = gap[2:10]
            first, last, settle, drop, flicker, flicker_time = gap[10:]
            volts = _across(now, node, gap)
            if direction[index] == 0:
                ready = begin <= cycles < end_at and cycles >= changed_at[index] + rest
                if not (ready and struck[index] < strikes and abs(volts) > max(level[index], drop) * PEAK_V):
                    continue
                struck[index] += 1
                changed_at[index] = cycles
                level[index] = restrike * (1 + scatter * np.random.randn())
            elif volts * direction[index] <= drop * PEAK_V and (
                cycles >= changed_at[index] + burn or cycles >= end_at
            ):
                direction[index], changed_at[index] = 0, cycles
                continue
            direction[index] = 1.0 if volts > 0 else -1.0
            forgotten = 1 / (flicker_time * STEPS_A_CYCLE)
            wander[index] += (
                flicker * math.sqrt(2 * forgotten) * np.random.randn() - forgotten * wander[index]
            )
            ohms[index] = (last + (first - last) * math.exp((begin - cycles) / settle)) * math.exp(
                wander[index]
            )
            conducting[at, index] = True
            paths += 1
        # Gaps that share a phase move each other's voltage, so their currents are found in turn, a few times.
        amperes[:] = 0
        for _ in range(_SWEEPS if paths > 1 else paths):
            for index in range(len(gaps)):
                if conducting[at, index]:
                    volts = _across(now, node, gaps[index]) + seen_ohms[index] * amperes[index]
                    driving = math.copysign(max(abs(volts) - gaps[index, _DROP] * PEAK_V, 0.0), volts)
                    more = driving / (ohms[index] + seen_ohms[index]) - amperes[index]
                    amperes[index] += more
                    for row in range(_STATES):
                        now[row] -= response[index, row] * more
        before = now
    return states, conducting


@numba.njit(inline="always")
def _across(states: np.ndarray, node: int, gap: np.ndarray) -> float:
    return states[node + int(gap[0])] - (0.0 if gap[1] == EARTH else states[node + int(gap[1])])
