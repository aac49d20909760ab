"""One recorded event, from a seed."""

import math
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum

import numpy as np
import scipy.signal

from edgefault.simulate.causes import mechanisms, recorder, seasons
from edgefault.simulate.causes.circuit import (
    EARTH,
    PEAK_V,
    PHASES,
    STEPS_A_CYCLE,
    Feeder,
    random_feeder,
    solve,
)
from edgefault.simulate.causes.mechanisms import Mechanism
from edgefault.simulate.household.draw import Draw

ANY_FAULT, SWITCHING = "any_fault", "switching"
_CYCLES, _WATCHED_CYCLES = 13, 7
_TIME = np.arange(_CYCLES * STEPS_A_CYCLE)[:, None] / STEPS_A_CYCLE  # in cycles
_ROTATION = np.exp(2j * np.pi * _TIME) * PHASES
_HARMONICS = {order: _ROTATION[:STEPS_A_CYCLE] ** order for order in (5, 7, 11)}


class Course(IntEnum):
    """How an event goes on in the seven cycles after its onset, whatever its cause."""

    BRIEF = 0  # it clears itself, and no burst of arcing lasts a cycle
    EXTENDED = 1  # it clears itself after a longer one
    INTERMITTENT = 2
    SUSTAINED = 3
    OUTAGE = 4
    NO_FAULT = 5


@dataclass(frozen=True)
class Event:
    samples: np.ndarray
    """A row per sample: three voltages or fields, then three currents in amperes."""
    rate_hz: float
    kind: str
    time: datetime
    onset_s: float
    course: Course
    between_phases: bool
    burst_cycles: float
    """How long its longest burst of arcing lasts, within those seven cycles."""


def simulate_event(draw: Draw, kind: str, mains_hz: float, rate_hz: float | None = None) -> Event:
    """`kind` is one of the causes, ANY_FAULT or SWITCHING. By default the rate is one that recorders use."""
    feeder = random_feeder(draw, mains_hz * (1 + draw.normal(0.003)))
    start, angle = draw(3.5, 4.5), np.exp(1j * draw(0, 2 * math.pi))
    emf = PEAK_V * draw(0.98, 1.07) * angle * _ROTATION
    if kind == SWITCHING:
        waves, course = _switching(draw, feeder, emf, start), Course.NO_FAULT
        between_phases, burst_cycles = False, 0.0
    else:
        mechanism = mechanisms.CAUSES.get(kind, mechanisms.any_fault)(draw, start)
        waves, start, arcing = _fault(draw, feeder, emf, mechanism)
        tripped = mechanism.trip < start + _WATCHED_CYCLES - 0.5
        course, burst_cycles = Course.OUTAGE if tripped else _course(arcing), _longest_burst(arcing)
        between_phases = len({end for gap in mechanism.gaps for end in gap[:2]} - {EARTH}) > 1
    # Recorders keep different lengths from before their trigger, and a lasting fault triggers them again.
    if start < 2:
        skipped, course = start + draw(0.5, 1.5), Course.INTERMITTENT
    elif kind == ANY_FAULT and course == Course.SUSTAINED and draw.chance(0.25):
        skipped = start + 0.3
    else:
        skipped = draw(0, start - 1.4) if draw.chance(0.25) else 0.0
    rate_hz = rate_hz or recorder.RATES_HZ[draw.integer(0, len(recorder.RATES_HZ) - 1)]
    waves = waves[round(skipped * STEPS_A_CYCLE) :]
    samples = recorder.record(draw, waves, feeder.hz * STEPS_A_CYCLE, rate_hz)
    onset_s = (start - skipped) / feeder.hz - recorder.SETTLING_S
    time = seasons.random_time(draw, kind)
    return Event(samples, rate_hz, kind, time, onset_s, course, between_phases, burst_cycles)


def _fault(
    draw: Draw, feeder: Feeder, emf: np.ndarray, mechanism: Mechanism
) -> tuple[np.ndarray, float, np.ndarray]:
    """The waves, the onset, and the times from it at which a gap conducts, in cycles."""
    surge = np.zeros(emf.shape)
    for when, sizes in mechanism.surges:
        surge[round(when * STEPS_A_CYCLE) :][:2] = np.multiply(sizes, PEAK_V / 2)
    flicker, flicker_time = draw.small(1.5), draw.log(0.03, 3)
    gaps = [
        gap._replace(end=min(gap.end, mechanism.trip), flicker=flicker, flicker_time=flicker_time)
        for gap in mechanism.gaps
    ]
    downstream = draw.chance(0.7)
    waves, conducting = solve(
        feeder, emf, surge, gaps + mechanism.arresters, downstream=downstream, seed=draw.integer(0, 2**31)
    )
    arcing = np.flatnonzero(conducting[:, : len(gaps)].any(axis=1)) / STEPS_A_CYCLE
    planned = min([gap.start for gap in gaps] + [when for when, _ in mechanism.surges])
    onset = planned if mechanism.surges or not len(arcing) else float(arcing[0])
    waves[:, 3:] += _load_response(draw, feeder, waves[:, :3], emf, arcing[-1] if len(arcing) else onset)
    waves = _distorted(draw, feeder, waves)
    if mechanism.trip < math.inf:
        _open_breaker(draw, waves, mechanism.trip, voltage_stays=downstream and draw.chance(0.25))
    return waves, onset, arcing[arcing < onset + _WATCHED_CYCLES] - onset


def _load_response(
    draw: Draw, feeder: Feeder, volts: np.ndarray, emf: np.ndarray, cleared: float
) -> np.ndarray:
    """Motors and capacitor banks answer a dip between phases, and transformers saturate when it ends."""
    dip = (volts - np.tile(volts[:STEPS_A_CYCLE], (_CYCLES, 1))) / PEAK_V
    dip -= dip.mean(axis=1, keepdims=True)
    fading = math.exp(-1 / (draw(0.2, 1.2) * STEPS_A_CYCLE))
    motors = scipy.signal.lfilter([2 * math.pi / STEPS_A_CYCLE], [1, -fading], dip, axis=0)
    ringing = scipy.signal.iirpeak(draw.log(4, 20), draw(1, 8), fs=STEPS_A_CYCLE)
    amperes = draw.small(4) * motors + draw.small(12) * scipy.signal.lfilter(*ringing, dip, axis=0)
    depth = min(3 * float(np.abs(motors).max()), 1.0)
    if cleared < _CYCLES - 3:
        unit = emf / PEAK_V
        amperes += depth * draw.small(1.5) * _inrush(draw, unit, cleared)
        amperes += depth * draw(-0.3, 0.6) * _load_step(draw, unit, cleared)
    return amperes * feeder.load_a


def _inrush(draw: Draw, unit: np.ndarray, start: float) -> np.ndarray:
    flux, since = (-1j * unit).real, np.maximum(_TIME - start, 0)
    flux = flux - flux[round(start * STEPS_A_CYCLE)] * np.exp(-since / draw(2, 10))
    amperes = np.sign(flux) * np.maximum(np.abs(flux) - 1.15, 0) * (since > 0)
    return amperes - amperes.mean(axis=1, keepdims=True)


def _load_step(draw: Draw, unit: np.ndarray, start: float) -> np.ndarray:
    steady, since = (unit * np.exp(-1j * draw(0.3, 1.0))).real, np.maximum(_TIME - start, 0)
    offset = steady[round(start * STEPS_A_CYCLE)] * np.exp(-since / draw(0.2, 1))
    return (steady - offset) * np.exp(-since / draw.log(1, 50)) * (since > 0)


def _longest_burst(arcing: np.ndarray) -> float:
    bursts = np.split(arcing, np.flatnonzero(np.diff(arcing) > 0.6) + 1)
    return float(max(np.ptp(burst) for burst in bursts)) if len(arcing) else 0.0


def _course(arcing: np.ndarray) -> Course:
    if not len(arcing):
        return Course.BRIEF
    if np.sum(arcing > _WATCHED_CYCLES - 2) > 1.6 * STEPS_A_CYCLE:
        return Course.SUSTAINED
    if arcing[-1] > _WATCHED_CYCLES - 2.5 and np.sum(np.diff(arcing) > 0.04) >= 3:
        return Course.INTERMITTENT
    return Course.EXTENDED if _longest_burst(arcing) > 1 else Course.BRIEF


def _open_breaker(draw: Draw, waves: np.ndarray, when: float, *, voltage_stays: bool) -> None:
    """Each pole clears at a current zero. Beyond it, motors and trapped charge keep the voltage a while."""
    first = min(round(when * STEPS_A_CYCLE), len(waves) - 1)
    fading, run_down = draw.log(0.1, 5), draw(0, 0.02)
    back_fed = draw(0, 0.3) if draw.chance(0.3) else 0.0
    for phase in range(3):
        zeros = np.flatnonzero(np.diff(np.sign(waves[first:, 3 + phase])))
        cleared = first + (zeros[0] + 1 if len(zeros) else 0)
        since = _TIME[: len(waves) - cleared, 0]
        left = np.exp(-since / fading)
        waves[cleared:, 3 + phase] *= back_fed * left
        if not voltage_stays:
            slowed = since * (1 - run_down * since) * STEPS_A_CYCLE
            running = np.interp(slowed, since * STEPS_A_CYCLE, waves[cleared:, phase])
            trapped = waves[cleared - 1, phase] * draw.small(0.5) * np.exp(-since / draw(1, 8))
            waves[cleared:, phase] = running * left + trapped * (1 - left)


def _switching(draw: Draw, feeder: Feeder, emf: np.ndarray, start: float) -> np.ndarray:
    """Energising the line, a capacitor bank, a motor, or a dip from a fault at a higher voltage."""
    since, surge = np.maximum(_TIME - start, 0), np.zeros(emf.shape)
    after, unit, at = since > 0, emf / PEAK_V, round(start * STEPS_A_CYCLE)
    added, kind = np.zeros(emf.shape), draw.integer(0, 3)
    if kind == 0:
        emf = emf * after
        added = _inrush(draw, unit, start) * draw.log(0.5, 8)
    elif kind == 1:
        surge[at : at + 8] = -emf[at].real * draw(0.05, 0.2)
        added = (1j * unit).real * after * draw(0, 0.4)
    elif kind == 2:
        added = _load_step(draw, unit, start) * (draw.log(0.3, 3) if draw.chance(0.7) else -draw(0.2, 0.7))
    else:
        pair = np.roll([1, -1, 0], draw.integer(0, 2))
        lost = emf if draw.chance(0.3) else (emf @ pair)[:, None] * pair / 2
        emf = emf - draw(0.1, 0.6) * lost * (after & (since < draw(2, 6)))
    waves, _ = solve(feeder, emf, surge, [], downstream=False, seed=0)
    waves[:, 3:] += added * feeder.load_a
    return np.where(after | (kind != 0), _distorted(draw, feeder, waves), 0)


def _distorted(draw: Draw, feeder: Feeder, waves: np.ndarray) -> np.ndarray:
    """With the harmonics of rectifier loads, and a load that wanders."""
    cycle = np.hstack(
        [
            sum(
                (size * draw.small(most) * 5 / order * np.exp(1j * draw(0, 2 * math.pi)) * turning).real
                for order, turning in _HARMONICS.items()
            )
            for size, most in ((PEAK_V, 0.03), (feeder.load_a, 0.15))
        ]
    )
    waves = waves + np.tile(cycle, (_CYCLES, 1))
    waves[:, 3:] *= 1 + draw.small(0.04) * np.sin(_TIME * draw(0.2, 2) + draw(0, 2 * math.pi))
    return waves
