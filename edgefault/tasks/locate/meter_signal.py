"""One meter's recording as its ADC would have seen it, with the moments at which it would have triggered."""

from dataclasses import dataclass

import numpy as np

from edgefault.data import Recording, resample
from edgefault.errors import InputError
from edgefault.reference import disturbance
from edgefault.reference.disturbance import (
    BLOCK_FRAMES,
    CHANNELS,
    CYCLE_FRAMES,
    NOMINAL_COUNTS,
    PRE_TRIGGER_FRAMES,
    RECORD_FRAMES,
)
from edgefault.tasks.locate.repair import repaired
from edgefault.tasks.locate.setup import Setup

MOST_SECONDS = 600
POST_TRIGGER_FRAMES = RECORD_FRAMES - PRE_TRIGGER_FRAMES
_LEAST_CYCLE_SAMPLES = 12
_LEAST_CYCLES = 2
_VOLTAGE_TOLERANCE = 0.2
_NOISE_TAPS = 4  # frames are averaged, since a slower recorder's noise does not fill the band
_NOISE_MARGIN = 3.5
_SEQUENCES = np.exp(2j * np.pi / 3 * np.outer(range(3), range(3))) / 3  # zero, positive, negative


@dataclass(frozen=True)
class MeterSignal:
    frames: np.ndarray
    rate_hz: int
    triggers: list[int]
    strengths: np.ndarray
    """After each block, the change over the least that triggers."""
    starts_faulted: bool
    swapped_bc: bool
    doubt: str
    """Why the recording cannot give a section, if it cannot."""

    def strength(self, trigger: int) -> float:
        return float(self.strengths[max(trigger // BLOCK_FRAMES - 1, 0) :][:5].max(initial=0))

    def record(self, trigger: int) -> np.ndarray:
        """Where the recording is too short, its first and last cycles are repeated."""
        start, end = trigger - PRE_TRIGGER_FRAMES, trigger + POST_TRIGGER_FRAMES
        parts = [self.frames[max(start, 0) : end]]
        if start < 0:
            parts.insert(0, _lead_in(self.frames, -start, trigger - CYCLE_FRAMES))
        if end > len(self.frames):
            parts.append(self.frames[-CYCLE_FRAMES:][np.arange(end - len(self.frames)) % CYCLE_FRAMES])
        return np.concatenate(parts)

    def record_from_dead(self) -> np.ndarray:
        """As if a switch had closed onto what the recording starts with."""
        record = self.record(BLOCK_FRAMES)
        record[: PRE_TRIGGER_FRAMES - BLOCK_FRAMES] = 0
        return record


def meter_signal(setup: Setup, recording: Recording, meter: int | None) -> MeterSignal:
    """`meter` is None for a recording from anywhere else, which is scaled to look like the model's own."""
    if recording.duration_s > MOST_SECONDS:
        raise InputError(f"{recording.name}: it is over {MOST_SECONDS} s long. Cut out the event.")
    signals = [recording.signal(role, need_scale=False) for role in CHANNELS]
    mains_hz, swapped_bc = _mains(recording, signals[:3])
    rate_hz = CYCLE_FRAMES * mains_hz
    order = (0, 2, 1, 3, 5, 4) if swapped_bc else range(6)
    sound = (repaired(signals[channel], recording.rate_hz / mains_hz) for channel in order)
    values = np.stack([resample(signal, recording.rate_hz, rate_hz) for signal in sound], 1)
    cycles, noise = _cycle_phasors(values), _phasor_noise(values)
    has_volts, has_amperes = (
        all(recording.si_per_unit(recording.channel(role), role) for role in roles)
        for roles in (CHANNELS[:3], CHANNELS[3:])
    )
    live_v = _live_voltage(cycles)
    load_a = setup.scales.loads_a[meter or 0]

    doubt = (
        "" if meter is None else _why_not_own(setup, recording, mains_hz, live_v, has_volts and has_amperes)
    )
    counts_per_unit = setup.counts_per_unit.copy()
    is_own = meter is not None and not doubt
    if not is_own:
        peak = max(abs(values[:, 3:]).max(), 1e-9)
        amperes = (
            1.0 if has_amperes else min(load_a / 2 / max(abs(cycles[0, 3:]).mean(), 1e-9), 8 * load_a / peak)
        )
        amperes = min(amperes, 0.9 * setup.full_scale_a / peak)
        counts_per_unit[:3], counts_per_unit[3:] = NOMINAL_COUNTS / live_v, counts_per_unit[3:] * amperes
        cycles[:, 3:] *= amperes
        noise[3:] *= amperes
    starts_faulted = _is_faulted(cycles[0], noise, live_v, load_a, is_own=is_own)
    if meter is not None and is_own and not starts_faulted:
        reversed_phases = _reversed_phases(setup, meter, cycles[0], noise)
        if reversed_phases.any():
            counts_per_unit[3:] *= np.where(reversed_phases, -1, 1)
            roles = ", ".join(CHANNELS[3 + order[phase]] for phase in np.flatnonzero(reversed_phases))
            doubt = f"{recording.name}: power flows backwards in {roles}. Check the CT's polarity."

    frames = setup.digitise(values, counts_per_unit)
    triggers, strengths = _triggers(frames, setup.trigger_floor)
    return MeterSignal(frames, rate_hz, triggers, strengths, starts_faulted, swapped_bc, doubt)


def _mains(recording: Recording, volts: list[np.ndarray]) -> tuple[int, bool]:
    """The nominal frequency, and whether the phases turn a, c, b."""
    rate_hz = recording.rate_hz
    if recording.lowest_rate_hz < _LEAST_CYCLE_SAMPLES * 50:
        raise InputError(
            f"{recording.name}: {recording.lowest_rate_hz:g} Hz is too slow. "
            f"Record at least {_LEAST_CYCLE_SAMPLES} samples a cycle."
        )
    if recording.duration_s < _LEAST_CYCLES / 50:
        raise InputError(
            f"{recording.name}: it is too short. Record 2 cycles before the event and 3 after it."
        )
    every = max(int(rate_hz // 1000), 1)
    whole = len(volts[0]) // every * every
    turning = _SEQUENCES[1] @ np.array([phase[:whole].reshape(-1, every).mean(1) for phase in volts])
    turning -= turning.mean()
    points = max(len(turning), 4096)
    spectrum = abs(np.fft.fft(turning, points))
    hertz = float(np.fft.fftfreq(points, every / rate_hz)[spectrum.argmax()])
    mains_hz = 50 if abs(hertz) < 55 else 60
    if not spectrum.max() or abs(abs(hertz) / mains_hz - 1) > 0.06:
        found = (
            f"run at {abs(hertz):.1f} Hz, not at 50 or 60" if spectrum.max() else "show no three-phase mains"
        )
        raise InputError(f"{recording.name}: its voltages {found}. Check --rate and --channels.")
    return mains_hz, hertz < 0


def _cycle_phasors(values: np.ndarray) -> np.ndarray:
    cycles = values[: len(values) // CYCLE_FRAMES * CYCLE_FRAMES].reshape(-1, CYCLE_FRAMES, len(CHANNELS))
    turn = np.exp(-2j * np.pi * np.arange(CYCLE_FRAMES) / CYCLE_FRAMES) * 2 / CYCLE_FRAMES
    return turn.real @ cycles + 1j * (turn.imag @ cycles)


def _phasor_noise(values: np.ndarray) -> np.ndarray:
    """Each channel's RMS error in the phasor of one cycle, at the start of the recording.

    Harmonics repeat from one cycle to the next, and a change at the mains frequency is fitted out.
    """
    half = CYCLE_FRAMES // 2
    change, points = values[CYCLE_FRAMES:][:half].astype(float) - values[:half], half // _NOISE_TAPS
    angles = np.pi * np.arange(points) / points
    smooth = np.c_[np.ones(points), np.cos(angles), np.sin(angles)]
    _, squares, _, _ = np.linalg.lstsq(smooth, change.reshape(points, _NOISE_TAPS, -1).mean(1))
    return np.asarray(np.sqrt(squares / (points - 3) / points))


def _live_voltage(cycles: np.ndarray) -> float:
    """The peak voltage to earth of the healthy line, as near as the recording shows it."""
    between = abs(cycles[:, :3] - np.roll(cycles[:, :3], 1, 1)).max(1) / 3**0.5
    return float(between[0] if between[0] > 0.85 * between.max() else between.max())


def _why_not_own(setup: Setup, recording: Recording, mains_hz: int, live_v: float, has_scale: bool) -> str:
    site, name = setup.site, recording.name
    if mains_hz != site.mains_hz:
        return f"{name}: it runs at {mains_hz} Hz, and the model's feeder at {site.mains_hz} Hz."
    if not has_scale:
        return f"{name}: its scale is unknown. Give --scale, and volts as in --channels va[V]=NAME."
    share, kv = live_v / site.feeder.peak_v, site.feeder.kv
    if abs(share - 1) > _VOLTAGE_TOLERANCE:
        return f"{name}: it shows {share * kv:.3g} kV, and the model's feeder has {kv:g} kV."
    return ""


def _is_faulted(cycle: np.ndarray, noise: np.ndarray, live_v: float, load_a: float, *, is_own: bool) -> bool:
    """A dead line is not, nor is what noise alone could show."""
    sizes = abs(cycle.reshape(2, 3) @ _SEQUENCES.T)
    sure = sizes - _NOISE_MARGIN * np.linalg.norm(noise.reshape(2, 3), axis=1, keepdims=True) / 3
    (v0, _, v2), v1, (_, i1, i2) = sure[0] / live_v, sizes[0, 1] / live_v, sure[1]
    lopsided = i2 > 0.3 * max(i1, load_a) and abs(cycle[3:]).max() > 1.5 * abs(cycle[3:]).min()
    return bool(max(v0, v2) > 0.1 or lopsided or (i1 > 3 * load_a and (is_own or v1 < 0.85)))


def _reversed_phases(setup: Setup, meter: int, cycle: np.ndarray, noise: np.ndarray) -> np.ndarray:
    active_a = (cycle[3:] * np.exp(-1j * np.angle(cycle[:3]))).real
    backwards = active_a < 0
    if (abs(active_a) - _NOISE_MARGIN * noise[3:]).min() < 0.03 * setup.scales.loads_a[meter]:
        return np.zeros(3, bool)
    # Within a loop power may flow either way, but not both.
    in_loop = setup.site.ties_closed and setup.site.meters[meter] != 0
    return backwards ^ (in_loop and backwards.sum() > 1)


def _lead_in(frames: np.ndarray, count: int, healthy: int) -> np.ndarray:
    """`count` frames to go before these: their first cycle, at the period that the `healthy` ones show."""
    healthy = min(max(healthy, CYCLE_FRAMES), len(frames))
    angles = np.unwrap(np.angle(frames[:healthy, :3] @ _SEQUENCES[1]))
    period = (
        2
        * np.pi
        / np.clip(
            np.polyfit(np.arange(healthy), angles, 1)[0], *2 * np.pi / CYCLE_FRAMES * np.array([0.97, 1.03])
        )
    )
    first = frames[: 2 * CYCLE_FRAMES]
    times = np.arange(-count, 0) % period
    return np.rint([np.interp(times, np.arange(len(first)), channel) for channel in first.T]).T.astype(
        np.int16
    )


def _triggers(frames: np.ndarray, floor: int) -> tuple[list[int], np.ndarray]:
    """The device's trigger, and one for the first cycles, in which that is not yet armed."""
    lead_blocks = PRE_TRIGGER_FRAMES // BLOCK_FRAMES
    change, limit = disturbance.changes(
        np.concatenate([_lead_in(frames, PRE_TRIGGER_FRAMES, 0), frames]), floor
    )
    # The repeated cycle shows the trigger no noise. A change is the difference of two noisy phasors.
    noise = np.square(_phasor_noise(frames) * (1 << disturbance.PHASOR_BITS)).reshape(2, 3).sum(1)
    limit = np.maximum(limit, 2 * _NOISE_MARGIN**2 * noise)
    fires, strengths = (
        (change > limit).any(1)[lead_blocks:],
        (change / limit[lead_blocks - 1]).max(1)[lead_blocks:],
    )
    triggers = disturbance.triggers(frames, floor)
    for block in np.flatnonzero(fires[: lead_blocks - 1]).tolist():
        # Noise may still fire just before the real change.
        if strengths[block : block + 3].max() * 100 > strengths[block : block + 12].max():
            early = (block + 1) * BLOCK_FRAMES
            return [early, *(later for later in triggers if later >= early + POST_TRIGGER_FRAMES)], strengths
    return triggers, strengths
