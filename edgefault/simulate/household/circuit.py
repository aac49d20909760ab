"""Solves the household circuit by backward Euler: each branch becomes a conductance and a current source.

The arc is Mayr's model with a power loss that grows with the current (Schavemaker and van der Sluis), which
is Cassie's constant voltage at high current:

    tau dg/dt = i² / max(U |i|, U I0) - g

It goes out at each current zero, and strikes again at a gap voltage that is drawn anew every half cycle.
"""

import math
from dataclasses import fields
from functools import cache
from typing import Any

import numba
import numpy as np

from edgefault.simulate.household.elements import Branch, Mains, Valve

SETTLING_S = 0.08  # simulated before time zero, and dropped
_SLOW_HZ = 10_000  # how often temperature, speed and demand are updated
_CLOSED_SIEMENS = 1e3
_OPEN_SIEMENS = 1e-12
_STRIKE_SIEMENS = 4e-3
_NOISE_MASK = (1 << 20) - 1
_STATE = """
    current direction link_v node_v filter_v auxiliary_v flux_vs
    r l demand demand_target level settling gate cut burst_credit
    ripple_phase noise_at half_noise noise_now noise_pole arc_noise_now arc_noise_pole arc_pole
    gap_siemens gap_a gap_v lit half_arc_v half_strike_v touching
    main_g main_j filter_g auxiliary_g node_g node_j share
"""
_RECORD = np.dtype([(name, "f8") for name in [*(field.name for field in fields(Branch)), *_STATE.split()]])
_inline = numba.njit(inline="always", error_model="numpy")


def simulate(
    mains: Mains, branches: list[Branch], seconds: float, rate_hz: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The line current and the first branch's current, in amperes, from time zero."""
    at_rest = [0.0] * len(_STATE.split())
    records = np.array([(*vars(branch).values(), *at_rest) for branch in branches], _RECORD)
    lead = round(SETTLING_S * rate_hz)
    source = (mains.hertz, mains.phase, mains.line_ohms, mains.line_henries, mains.flicker, mains.noise_v)
    currents = _run(
        records, mains.cycle, source, lead, round(seconds * rate_hz), rate_hz, white_noise(), seed
    )
    return currents[0, lead:], currents[1, lead:]


@cache
def white_noise() -> np.ndarray:
    """Unit Gaussian noise. Reading a table from a random place is many times quicker than drawing."""
    return np.random.default_rng(0).standard_normal(_NOISE_MASK + 1, np.float32)


@_inline
def _start(b: Any, cycle: np.ndarray, hertz: float, phase: float, dt: float) -> None:
    b.demand = b.demand_target = b.level = 1.0
    b.noise_pole = math.exp(-2 * math.pi * b.noise_hz * dt)
    b.arc_noise_pole = math.exp(-2 * math.pi * b.arc_noise_hz * dt)
    b.arc_pole = math.exp(-dt / b.arc_tau_s)
    b.filter_g = 1 / (b.filter_ohms + dt / b.filter_farads)
    b.burst_credit = np.random.random()
    b.flux_vs = b.remanence_vs
    if b.on_s == -math.inf:
        b.link_v = 0.9 * cycle.max() if b.link_farads > 0 else 0.0
        b.flux_vs = -math.cos(2 * math.pi * phase) * cycle.max() / (2 * math.pi * hertz)


@_inline
def _new_half_cycle(b: Any, count: int, peak_v: float) -> None:
    polarity = 1 - 2 * (count % 2)
    b.noise_at = np.random.randint(0, _NOISE_MASK)
    b.half_noise = b.noise * math.exp(b.noise_spread * np.random.randn())
    if np.random.random() < b.step_chance:
        b.level = np.random.uniform(0.55, 1.3)
    b.demand_target = b.level * math.exp(b.wander * np.random.randn())
    b.cut = b.firing + b.firing_jitter * np.random.randn() + b.firing_asymmetry * polarity
    if count % int(b.burst_half_cycles) == 0:
        b.burst_credit += b.burst_duty - b.gate
        b.gate = b.burst_credit >= 1
    b.half_arc_v = b.arc_v * math.exp(b.arc_spread * np.random.randn())
    margin = b.reignition_v * math.exp(b.reignition_spread * np.random.randn() + b.polarity_bias * polarity)
    b.half_strike_v = min(b.half_arc_v + margin, 0.92 * peak_v)
    if np.random.random() < b.miss_chance:
        b.half_strike_v = 4 * peak_v
    b.touching = np.random.random() < b.contact_chance


@_inline
def _update_slowly(b: Any, t: float, dt: float) -> None:
    age = t - b.on_s
    settled = age > 50 * b.inrush_s
    b.settling = 0.0 if settled else 1 / (1 + (max(age, 0.0) / b.inrush_s) ** b.inrush_sharpness)
    target = b.demand_target
    if b.pulsation > 0:
        target *= 1 + b.pulsation * math.sin(2 * math.pi * b.pulsation_hz * t)
    b.demand += (target - b.demand) * 0.02
    admittance = 1 + (b.inrush - 1) * b.settling
    b.r = b.ohms / admittance / (1.0 if b.link_farads > 0 else b.demand)
    b.l = b.henries / (1 + (admittance - 1) * b.inductance_follows) / dt
    in_circuit = b.auxiliary_farads > 0 and (b.auxiliary_s == math.inf or age < b.auxiliary_s)
    b.auxiliary_g = 1 / (b.auxiliary_ohms + dt / b.auxiliary_farads) if in_circuit else 0.0
    if 0 <= age < b.bounce_s and np.random.random() < 0.3:
        b.touching = 1 - b.touching


@_inline
def _may_conduct(b: Any, progress: float) -> bool:
    """Whether the valve can start to conduct, `progress` of the way through a half cycle."""
    if b.valve == Valve.DIODE.value:
        return b.node_v > 0
    if b.valve == Valve.LEADING_EDGE.value:
        return b.cut + b.soft_start * b.settling < progress < 0.98
    if b.valve == Valve.TRAILING_EDGE.value:
        return progress < 1 - b.cut - b.soft_start * b.settling
    if b.valve == Valve.BURST.value:
        return b.gate > 0 and b.cut < progress < 0.95
    return True


@_inline
def _load_equivalent(b: Any, progress: float, dt: float, white: float) -> None:
    """Sets node_g and node_j, so that the appliance draws node_g * node_v + node_j."""
    r, inductive, counter_v = b.r, b.l, 0.0
    if b.saturation_per_a > 0:
        # The back-EMF, seen as a resistance, and the inductance both fall as the field saturates.
        field = 1 / (1 + b.saturation_per_a * abs(b.current))
        stalled = min(b.ohms / b.inrush, r)
        r = stalled + (r - stalled) * field
        inductive *= 0.25 + 0.75 * field * field
    conducts = True
    if b.valve != Valve.NONE.value:
        direction = b.direction if b.direction else math.copysign(1.0, b.node_v)
        counter_v = b.link_v + b.knee_v * (1 + b.knee_asymmetry * direction)
        if not b.direction or b.valve == Valve.TRAILING_EDGE.value:
            above = b.direction != 0 or abs(b.node_v) > max(counter_v, b.start_v)
            b.direction = direction if above and _may_conduct(b, progress) else 0.0
        conducts, counter_v = b.direction != 0, counter_v * direction
    b.main_g = 1 / (r + inductive) if conducts else 0.0
    b.main_j = b.main_g * (inductive * b.current - counter_v)

    b.ripple_phase += b.ripple_hz * (1 - 0.8 * b.settling * (b.saturation_per_a > 0)) * dt
    b.ripple_phase -= math.floor(b.ripple_phase)
    spark = white * (1 - b.sparkiness + 0.26 * b.sparkiness * white * white)
    b.noise_now = b.noise_pole * b.noise_now + math.sqrt(1 - b.noise_pole**2) * spark
    disturbance = b.ripple * (4 * abs(b.ripple_phase - 0.5) - 1) + b.half_noise * b.noise_now

    b.node_g = b.main_g + b.filter_g + b.auxiliary_g
    b.node_j = b.main_j + disturbance * b.current - b.filter_g * b.filter_v - b.auxiliary_g * b.auxiliary_v
    excess = abs(b.flux_vs) - b.iron_knee_vs
    if excess > 0:
        b.node_g += 2 * b.iron_amperes_per_vs2 * excess * dt
        b.node_j += math.copysign(b.iron_amperes_per_vs2 * excess * excess, b.flux_vs)


@_inline
def _set_gap(b: Any, t: float, white: float) -> float:
    """Sets the gap's conductance, and returns the arc's noise voltage."""
    bouncing = t < b.on_s + b.bounce_s
    if t < b.off_s and (b.touching > 0 or not (bouncing or t >= b.arc_s)):
        b.gap_siemens, b.lit = _CLOSED_SIEMENS, 0.0
        return 0.0
    if b.gap_siemens == _CLOSED_SIEMENS:  # the contacts part and draw an arc
        b.lit, b.gap_siemens = math.copysign(1.0, b.gap_a), abs(b.gap_a) / b.half_arc_v
    if b.lit:
        loss = b.half_arc_v * max(abs(b.gap_a), b.arc_least_a)
        b.gap_siemens = b.arc_pole * b.gap_siemens + (1 - b.arc_pole) * b.gap_a * b.gap_a / loss
        if b.gap_a * b.lit <= 0 or b.gap_siemens < _STRIKE_SIEMENS / 8:
            b.lit = 0.0
    elif t < b.off_s and abs(b.gap_v) > b.half_strike_v:
        b.lit = math.copysign(1.0, b.gap_v)
        b.gap_siemens = max(_STRIKE_SIEMENS, 2 * b.half_arc_v * b.arc_least_a / b.gap_v**2)
    if not b.lit:
        b.gap_siemens = b.leak_siemens if t < b.off_s else _OPEN_SIEMENS
        return 0.0
    b.arc_noise_now = b.arc_noise_pole * b.arc_noise_now + math.sqrt(1 - b.arc_noise_pole**2) * white
    return b.half_arc_v * b.arc_noise * b.arc_noise_now


@_inline
def _finish_step(b: Any, bus_v: float, dt: float) -> None:
    b.gap_a = b.share * (b.node_g * (bus_v - b.gap_v) + b.node_j)
    b.node_v = bus_v - b.gap_v - b.gap_a / b.gap_siemens
    b.gap_v = bus_v - b.node_v
    b.current = b.main_g * b.node_v + b.main_j
    if b.valve != Valve.NONE.value and b.current * b.direction <= 0:
        b.current = b.direction = 0.0
    b.filter_v = b.node_v - b.filter_ohms * b.filter_g * (b.node_v - b.filter_v)
    if b.auxiliary_g:
        b.auxiliary_v = b.node_v - b.auxiliary_ohms * b.auxiliary_g * (b.node_v - b.auxiliary_v)
    if b.link_farads > 0:
        b.link_v += (abs(b.current) - b.link_v * b.demand / b.link_ohms) * dt / b.link_farads
    if b.iron_ohms:
        excess = max(abs(b.flux_vs) - b.iron_knee_vs, 0.0)
        drop_v = math.copysign(b.iron_ohms * b.iron_amperes_per_vs2 * excess * excess, b.flux_vs)
        b.flux_vs += (b.node_v - drop_v) * dt


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "arcp", "nsz"})
def _run(
    branches: np.ndarray,
    cycle: np.ndarray,
    source: tuple[float, ...],
    lead: int,
    steps: int,
    rate_hz: int,
    noise: np.ndarray,
    seed: int,
) -> np.ndarray:
    np.random.seed(seed)
    hertz, phase, line_ohms, line_henries, flicker, noise_v = source
    dt, peak_v, slow_steps = 1 / rate_hz, cycle.max(), max(rate_hz // _SLOW_HZ, 1)
    line_g = 1 / (line_ohms + line_henries / dt)
    currents = np.zeros((2, lead + steps), np.float32)
    for index in range(len(branches)):
        _start(branches[index], cycle, hertz, phase, dt)
    live = np.zeros(len(branches), np.int64)
    half_cycle, live_count, until_slow, noise_at = -1, 0, 0, 0
    line_a, source_noise, supply, supply_level, supply_target = 0.0, 0.0, 1.0, 1.0, 1.0
    for step in range(lead + steps):
        t, turns = (step - lead) * dt, phase + hertz * step * dt
        if int(2 * turns) != half_cycle:
            half_cycle, noise_at = int(2 * turns), np.random.randint(0, _NOISE_MASK)
            if np.random.random() < 0.01 and flicker:  # a neighbour switches something
                supply_level = 1 + 0.015 * np.random.randn()
            supply_target = supply_level + flicker * np.random.randn()
            for index in range(len(branches)):
                _new_half_cycle(branches[index], half_cycle, peak_v)
        if until_slow == 0:
            until_slow, live_count = slow_steps, 0
            supply += (supply_target - supply) * 0.01
            for index in range(len(branches)):
                if branches[index].on_s <= t < branches[index].off_s + 0.05:
                    _update_slowly(branches[index], t, dt)
                    live[live_count] = index
                    live_count += 1
        until_slow -= 1

        place = (turns - int(turns)) * (len(cycle) - 1)
        source_v = cycle[int(place)] + (place - int(place)) * (cycle[int(place) + 1] - cycle[int(place)])
        source_noise += (noise[(noise_at + step) & _NOISE_MASK] * 3 * noise_v - source_noise) * 0.2
        line_j = line_g * (supply * source_v + source_noise + line_henries * rate_hz * line_a)
        total_g, total_j = 0.0, 0.0
        for index in range(live_count):
            b = branches[live[index]]
            at = int(b.noise_at) + 2 * step
            _load_equivalent(b, 2 * turns - half_cycle, dt, noise[at & _NOISE_MASK])
            b.gap_v = _set_gap(b, t, noise[(at + 1) & _NOISE_MASK])
            b.share = b.gap_siemens / (b.gap_siemens + b.node_g)
            total_g += b.share * b.node_g
            total_j += b.share * (b.node_j - b.node_g * b.gap_v)
        bus_v = (line_j - total_j) / (line_g + total_g)
        line_a = total_g * bus_v + total_j
        for index in range(live_count):
            _finish_step(branches[live[index]], bus_v, dt)
        currents[0, step], currents[1, step] = line_a, branches[0].gap_a
    return currents
