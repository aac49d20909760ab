"""From a recording at any rate and scale to the record that a terminal unit would have cut from it."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from edgefault.data import Recording, resample
from edgefault.errors import InputError
from edgefault.reference import disturbance
from edgefault.reference.cause.window import WAVE_FRAMES
from edgefault.reference.disturbance import BLOCK_FRAMES, CHANNELS, CYCLE_FRAMES, PRE_TRIGGER_FRAMES

LONGEST_S = 600
LEAST_CYCLE_SAMPLES = 15
LEAST_CYCLES_AFTER = 4
_MOST_COUNTS = 32000


@dataclass(frozen=True)
class Cut:
    waves: np.ndarray
    """WAVE_FRAMES of int16."""
    start_s: float
    """Of the first of them, from the recording's start."""
    mains_hz: int
    disturbed: bool
    """Whether the trigger would have fired at all."""
    time: datetime | None
    whole: np.ndarray
    """All of the recording, at the rate and scale of `waves`."""

    @property
    def record(self) -> np.ndarray:
        return stamped(self.waves, *((self.time.month, self.time.hour) if self.time else (0, 0)))


def stamped(waves: np.ndarray, month: int, hour: int) -> np.ndarray:
    return np.vstack([np.array([month, hour, 0, 0, 0, 0], np.int16), waves])


def cut_recording(recording: Recording) -> Cut:
    name = recording.name
    if recording.duration_s > LONGEST_S:
        raise InputError(f"{name}: it lasts over {LONGEST_S} s. Cut it to the event.")
    least_hz = LEAST_CYCLE_SAMPLES * (recording.mains_hz or 50)
    if recording.lowest_rate_hz < least_hz:
        raise InputError(
            f"{name}: it is sampled at {recording.lowest_rate_hz:g} Hz, too slowly to show a fault. "
            f"Give a record of {least_hz:g} Hz or more."
        )
    samples = np.column_stack([recording.signal(role, need_scale=False) for role in CHANNELS])
    try:
        return cut_samples(samples, recording.rate_hz, recording.start_time)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def cut_samples(samples: np.ndarray, rate_hz: float, time: datetime | None = None) -> Cut:
    """`samples` has a column for each of CHANNELS."""
    if len(samples) < (LEAST_CYCLES_AFTER + 2) * rate_hz / 55:
        raise InputError(
            f"it lasts {1000 * len(samples) / rate_hz:.0f} ms. "
            f"Give two cycles before the event and at least {LEAST_CYCLES_AFTER} after it, or better seven."
        )
    if flat := [role for role, span in zip(CHANNELS[:3], np.ptp(samples, axis=0), strict=False) if not span]:
        raise InputError(f"{', '.join(flat)} never changes. Give all three phase voltages, or fields.")
    mains_hz = _mains_hz(samples[:, :3], rate_hz)
    frame_hz = CYCLE_FRAMES * mains_hz
    frames = to_counts(np.column_stack([resample(column, rate_hz, frame_hz) for column in samples.T]))
    trigger, disturbed = _trigger(frames)
    first = trigger - PRE_TRIGGER_FRAMES
    waves = _continued(frames, first, cycle_frames(frames[: max(trigger - BLOCK_FRAMES, 0)], frames))
    return Cut(waves, first / frame_hz, mains_hz, disturbed, time, frames)


def to_counts(values: np.ndarray) -> np.ndarray:
    """Each voltage at its nominal counts if that fits, and the currents as large as fits."""
    values = values - values[:CYCLE_FRAMES].mean(axis=0)
    peaks = np.abs(values).max(axis=0)
    peaks[3:] = peaks[3:].max()
    nominal = 2**0.5 * values[:CYCLE_FRAMES].std(axis=0) * _MOST_COUNTS / disturbance.NOMINAL_COUNTS
    full_scale = np.maximum(peaks, nominal * [1, 1, 1, 0, 0, 0])
    return np.rint(values / np.where(full_scale, full_scale, 1) * _MOST_COUNTS).astype(np.int16)


def cycle_frames(*candidates: np.ndarray) -> float:
    """The mains period, from the first of these stretches that holds over two cycles."""
    volts = next(frames for frames in candidates if len(frames) >= 2 * CYCLE_FRAMES)[: 16 * CYCLE_FRAMES, :3]
    cycles = volts[: len(volts) // CYCLE_FRAMES * CYCLE_FRAMES].reshape(-1, CYCLE_FRAMES, 3)
    phasors = np.fft.rfft(cycles, axis=1)[:, 1]
    slip = np.median(np.angle((phasors[1:] * phasors[:-1].conj()).sum(axis=1))) / (2 * np.pi)
    return CYCLE_FRAMES / (1 + float(np.clip(slip, -0.03, 0.03)))


def frames_at(frames: np.ndarray, positions: np.ndarray) -> np.ndarray:
    below = np.clip(positions.astype(int), 0, len(frames) - 2)
    share = (positions - below)[:, None]
    return frames[below] * (1 - share) + frames[below + 1] * share


def _mains_hz(volts: np.ndarray, rate_hz: float) -> int:
    """The front end counts in cycles, so one model serves either mains."""
    volts = volts - volts.mean(axis=0)
    size = np.abs(volts[:, 0])
    live = min(int(np.argmax(size > size.max() / 8)), len(volts) - round(rate_hz * 0.06))
    # Three cycles, before motors on a tripped line slow it down; or more, if the event has spoilt those.
    for seconds in (0.06, 0.5):
        stretch = volts[live : live + round(rate_hz * seconds)]
        spectrum = np.abs(np.fft.rfft(stretch - stretch.mean(axis=0), round(rate_hz), axis=0)) ** 2
        found_hz = 10 + int(np.argmax(spectrum[10:].sum(axis=1)))
        for mains_hz in (50, 60):
            if abs(found_hz - mains_hz) <= 3:
                return mains_hz
    raise InputError(
        f"its voltages alternate at about {found_hz} Hz, not 50 or 60. Check --rate and --channels."
    )


def _trigger(frames: np.ndarray) -> tuple[int, bool]:
    """Where the unit's trigger fires, with a floor from the record in place of the amperes that it lacks.

    A change under a tenth of the greatest is not yet the event.
    """
    change, limit = disturbance.changes(frames, 1 << disturbance.PHASOR_BITS)
    quiet = np.quantile(change[7:], 0.1, axis=0)
    excess = (change / np.maximum(limit, 25 * quiet)).max(axis=1)
    in_time = excess[: len(excess) - (LEAST_CYCLES_AFTER - 1) * CYCLE_FRAMES // BLOCK_FRAMES]
    if excess.max() > max(1, 100 * in_time.max()):
        raise InputError(
            f"its event is too near its end. Give at least {LEAST_CYCLES_AFTER} cycles after the onset, "
            "or better seven."
        )
    block = np.argmax(in_time >= min(max(1, excess.max() / 100), in_time.max()))
    return (int(block) + 1) * BLOCK_FRAMES, bool(excess.max() > 1 or (change > limit)[:, 0].any())


def _continued(frames: np.ndarray, first: int, period: float) -> np.ndarray:
    """WAVE_FRAMES from `first`. Beyond either end, the nearest cycle repeats."""
    positions = np.arange(first, first + WAVE_FRAMES, dtype=float)
    last = len(frames) - 1
    positions = np.where(positions < 0, positions % period, positions)
    positions = np.where(positions > last, last - (last - positions) % period, positions)
    return np.rint(frames_at(frames, positions)).astype(np.int16)
