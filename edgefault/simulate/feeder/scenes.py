"""Random events on a feeder, in volts and amperes as its meters measure them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from edgefault.reference.disturbance import CYCLE_FRAMES
from edgefault.reference.locate.decision import TYPES
from edgefault.simulate.feeder import sensors
from edgefault.simulate.feeder.circuit import Circuit, Overloaded
from edgefault.simulate.feeder.events import Event
from edgefault.simulate.feeder.feeder import Site
from edgefault.simulate.feeder.transients import FRAMES, ONSET_FRAME, Transients
from edgefault.simulate.household.draw import Draw

EVENTS_A_STATE = 18
_NORMAL_KINDS = [*["load_step"] * 5, *["capacitor_switching"] * 3, "single_phase_load_step", "quiet"]


@dataclass(frozen=True)
class Conditions:
    """The defaults are the test conditions. An error or a spread is the most, either way, drawn uniformly."""

    position: tuple[float, float] = (0.1, 0.9)
    fault_ohm: tuple[float, float] = (0.1, 100)
    total_load_spread: float = 0.3
    bus_load_spread: float = 0.3
    line_error: float = 0.0
    source_error: float = 0.0
    voltage_error: float = 0.0
    frequency_error: float = 0.004
    gain_error: float = 0.005
    snr_db: float = 40
    noise_floor_a: float = 0.5
    distortion: float = 0.0
    """Unbalance and harmonics of the load current; the voltage has a third as much."""
    clearing_share: float = 0.0
    saturating_share: float = 0.0
    opening_share: float = 0.0
    """Of the normal events, those in which a breaker opens."""
    noise: tuple[str, float] | None = None
    """One of `sensors.NOISES` and its level, on top of the rest."""
    mistake: str | None = None
    elsewhere: bool = False
    """One meter, anywhere on a feeder of another size, load and earthing."""


@dataclass(frozen=True)
class Scene:
    event: Event
    waves: np.ndarray
    """Shape (meter, va vb vc ia ib ic, FRAMES)."""


def possible_mistakes(site: Site) -> list[str]:
    possible = {"swapped_meters": len(site.meters) > 1, "reversed_ct": True, "changed_tie": bool(site.ties)}
    return [mistake for mistake, can in possible.items() if can]


def scenes(site: Site, conditions: Conditions, draw: Draw) -> Iterator[Scene]:
    """EVENTS_A_STATE events in one random state of the feeder, as many of each type."""
    circuit = _circuit(site, conditions, draw)
    meters, lines = site.meters, list(range(len(site.feeder.lines)))
    if conditions.elsewhere:
        meters = [0 if draw.chance(0.5) else site.feeder.lines[draw.integer(0, len(lines) - 1)].start]
    events = [
        _event(TYPES[n % len(TYPES)], circuit, conditions, meters[0], draw) for n in range(EVENTS_A_STATE)
    ]
    transients = Transients(circuit, meters, draw.generator.uniform(0, CYCLE_FRAMES / 4, len(meters)))
    for event, waves in zip(events, transients.waveforms(events), strict=True):
        if conditions.distortion:
            _distort(waves, conditions.distortion, circuit.state.frequency, draw)
        if event.label == "normal" and conditions.opening_share and draw.chance(conditions.opening_share):
            _open_breaker(waves, draw)
        elif conditions.elsewhere:
            waves[:, 3:] *= -1 if draw.chance(0.2) else 1  # a recloser may face either way
            is_slight = event.kind == "open_conductor" and 3 * abs(circuit.amps[event.place]) < abs(
                transients.steady[0, 1]
            )
            if draw.chance(0.2) and not (event.is_ending or is_slight):  # a switch closes onto the event
                waves[:, 0 if draw.chance(0.5) else 3 :, : ONSET_FRAME + draw.integer(2, 34)] = 0
        yield Scene(event, _mistaken(_measured(waves, conditions, draw), conditions.mistake, draw))


def _circuit(site: Site, conditions: Conditions, draw: Draw) -> Circuit:
    def factor(spread: float, count: int) -> np.ndarray:
        return 1 + draw.generator.uniform(-spread, spread, count)

    total, buses = 1 + draw(-1, 1) * conditions.total_load_spread, len(site.feeder.buses)
    state = replace(
        site.state,
        frequency=1 + draw(-1, 1) * conditions.frequency_error,
        voltage=1 + draw(-1, 1) * conditions.voltage_error,
        short_circuit_power=1 + draw(-1, 1) * conditions.source_error,
        lines=factor(conditions.line_error, len(site.feeder.lines)),
        loads=total * factor(conditions.bus_load_spread, buses),
    )
    if conditions.mistake == "changed_tie":
        state = replace(
            state, closed_ties=state.closed_ties ^ {site.ties[draw.integer(0, len(site.ties) - 1)]}
        )
    if conditions.elsewhere:
        length = draw.log(0.2, 3)
        earthing = draw.one_of(["solid", "solid", "solid", "isolated", "coil", str(draw.log(2, 40))])
        state = replace(
            state,
            closed_ties=frozenset(),
            earthing=earthing,
            earthed_loads=earthing == "solid" and draw.chance(0.7),
            short_circuit_power=draw.log(0.1, 2),
            lines=state.lines * length,
            loads=state.loads * min(draw.log(0.02, 2.5), 1.3 / length),
            capacitance=draw.log(1, 10),
        )
    for _ in range(4):  # a feeder that is near its limit cannot carry every draw
        try:
            return Circuit(site.feeder, state)
        except Overloaded:
            state = replace(state, loads=state.loads * 0.75)
    return Circuit(site.feeder, state)


def _event(label: str, circuit: Circuit, conditions: Conditions, meter: int, draw: Draw) -> Event:
    feeder, phase, angle = circuit.feeder, draw.integer(0, 2), draw(0, 2 * math.pi)
    is_ending = label == "normal" and conditions.elsewhere and draw.chance(0.25)
    if label == "normal" and not is_ending:
        return _normal_event(circuit, phase, angle, draw)
    kind = draw.one_of(["line_to_ground", "line_to_line", "two_phase_to_ground"]) if is_ending else label
    is_break = kind == "open_conductor"
    lines = [k for k in range(len(feeder.lines)) if not (is_break and k in circuit.open_ties)]
    # A fault behind a lone meter shows only in its voltages, and only if it is a heavy one.
    is_behind = conditions.elsewhere and meter and not is_break and draw.chance(0.15)
    if conditions.elsewhere and meter and not is_behind:
        lines = [
            k for k in lines if feeder.feeding_lines[meter] in feeder.path_to(feeder.lines[k].start)
        ] or lines
    least_ohm, most_ohm = conditions.fault_ohm
    clears = not is_break and not is_ending and draw.chance(conditions.clearing_share)
    return Event(
        kind,
        lines[draw.integer(0, len(lines) - 1)],
        draw.log(least_ohm, 2 if is_behind else most_ohm),
        phase,
        draw(*conditions.position),
        angle,
        draw.log(0.25, 4) if clears else None,
        is_ending,
    )


def _normal_event(circuit: Circuit, phase: int, angle: float, draw: Draw) -> Event:
    """Loads come on at up to a quarter of the feeder's, and capacitors at up to a third."""
    kind, bus = draw.one_of(_NORMAL_KINDS), int(draw.generator.choice(circuit.loaded))
    whole_ohm = 1 / abs((1 / circuit.load_ohm[circuit.loaded]).sum())
    if kind == "capacitor_switching":
        ohm = complex(whole_ohm / draw.log(0.03, 0.33))
    elif draw.chance(0.5):
        ohm = -circuit.load_ohm[bus] / draw(0.2, 0.95)
    else:
        ohm = whole_ohm / draw.log(0.01, 0.25) * np.exp(1j * math.acos(draw(0.6, 0.98)))
    return Event(kind, bus, ohm, phase, angle=angle)


def _open_breaker(waves: np.ndarray, draw: Draw) -> None:
    """Each current stops at its next zero, or falls if the breaker is further on. Nothing rings."""
    kept = 0 if draw.chance(0.7) else draw(0, 0.8)
    for meter in waves:
        goes_dead = not kept and draw.chance(0.5)
        for volts, amperes in zip(meter[:3], meter[3:], strict=True):
            zero = ONSET_FRAME + int(np.diff(np.signbit(amperes[ONSET_FRAME:])).argmax()) + 1
            amperes[zero:] *= kept
            volts[zero:] *= not goes_dead


def _distort(waves: np.ndarray, most: float, frequency: float, draw: Draw) -> None:
    """Adds steady unbalance, and fifth and seventh harmonics, as loads that are not modelled would."""
    angles = np.outer([1, 5, 7], 2 * np.pi * frequency / CYCLE_FRAMES * np.arange(FRAMES)).astype(np.float32)
    sizes = sensors.rms(waves[..., :CYCLE_FRAMES]).reshape(-1, 2, 3).min(-1).repeat(3, 1) * (
        [1 / 3] * 3 + [1] * 3
    )
    weights = draw.generator.uniform(-most, most, (*sizes.shape, 6)) * sizes[..., None]
    waves += weights.astype(np.float32) @ np.concatenate([np.cos(angles), np.sin(angles)])


def _measured(waves: np.ndarray, conditions: Conditions, draw: Draw) -> np.ndarray:
    generator, error = draw.generator, conditions.gain_error
    if draw.chance(conditions.saturating_share):
        load_a, peak_a = abs(waves[:, 3:, :CYCLE_FRAMES]).max(), abs(waves[:, 3:]).max()
        knee_a = max(10 * load_a, peak_a * draw.log(0.3, 1.5))
        for meter in waves:
            sensors.saturate(meter[3:], float(knee_a))
    waves *= 1 + generator.uniform(-error, error, (*waves.shape[:2], 1)).astype(np.float32)
    floor = np.array([0, 0, 0, 1, 1, 1], np.float32)[:, None] * conditions.noise_floor_a
    noise = generator.standard_normal(waves.shape, np.float32)
    noise *= np.hypot(sensors.rms(waves) * 10 ** (-conditions.snr_db / 20), floor)
    waves += noise
    return sensors.with_noise(waves, *conditions.noise, generator) if conditions.noise else waves


def _mistaken(waves: np.ndarray, mistake: str | None, draw: Draw) -> np.ndarray:
    if mistake == "swapped_meters":
        pair = draw.generator.choice(len(waves), 2, replace=False)
        waves[pair] = waves[pair[::-1]]
    elif mistake == "reversed_ct":
        waves[draw.integer(0, len(waves) - 1), slice(3, 6) if draw.chance(0.5) else draw.integer(3, 5)] *= -1
    return waves
