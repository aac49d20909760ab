"""Simulated events as examples, as files and as parity signals."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from edgefault import progress
from edgefault.data import Labelled, Recording, write_labelled
from edgefault.data.examples import Examples
from edgefault.errors import InputError
from edgefault.parallel import spread
from edgefault.reference.cause.maps import Front
from edgefault.reference.cause.window import RECORD_FRAMES, window_of
from edgefault.reference.disturbance import CHANNELS
from edgefault.simulate.causes.events import ANY_FAULT, SWITCHING, Event, simulate_event
from edgefault.simulate.household.draw import Draw
from edgefault.tasks.cause import augment
from edgefault.tasks.cause.records import Cut, cut_samples, stamped

# Seeds are (stream, seed, number), so that no seed's test events are another's training events.
TRAINING, VALIDATION, TEST, FILES, PARITY = range(5)
PAPER_SHARES = {"equipment": 0.32, "foreign_object": 0.5, "lightning": 0.18}
_TRAINING_SHARES = {
    "equipment": 0.2,
    "foreign_object": 0.23,
    "lightning": 0.14,
    ANY_FAULT: 0.35,
    SWITCHING: 0.08,
}
_EVENTS_A_JOB = 100
_RECORDS_A_SIGNAL = 8
_UNIT_AMPERES_A_COUNT = 0.5


def simulated_examples(
    front: Front, classes: tuple[str, ...], count: int, stream: int, seed: int, mains_hz: int
) -> Examples:
    """`label` is -1 for an event of no cause. Tests and validation hold the paper's causes in its shares."""
    jobs = [range(start, min(start + _EVENTS_A_JOB, count)) for start in range(0, count, _EVENTS_A_JOB)]
    work = partial(_examples, front, classes, stream, seed, mains_hz)
    return Examples.join(spread(work, jobs, "Simulating events", least=20))


def test_cut(seed: int, number: int, mains_hz: int) -> Cut:
    """Of the test event whose `group` is `number`."""
    return _event(Draw(TEST, seed, number), PAPER_SHARES, mains_hz)[1]


def _examples(
    front: Front, classes: tuple[str, ...], stream: int, seed: int, mains_hz: int, numbers: range
) -> Examples:
    maps, rows, bursts = [], [], []
    for number in numbers:
        draw = Draw(stream, seed, number)
        event, cut = _training_event(draw) if stream == TRAINING else _event(draw, PAPER_SHARES, mains_hz)
        record = _training_record(draw, event, cut) if stream == TRAINING else cut.record
        maps.append(front.map_of(window_of(record)))
        label = classes.index(event.kind) if event.kind in PAPER_SHARES else -1
        rows.append((label, event.course, event.between_phases, number))
        bursts.append(event.burst_cycles)
    targets = dict(zip(("label", "course", "between_phases", "group"), np.array(rows).T, strict=True))
    targets["burst_cycles"] = np.array(bursts, np.float32)
    return Examples([np.array(maps)], targets, np.ones(len(maps)))


def _event(
    draw: Draw, shares: dict[str, float], mains_hz: int, rate_hz: float | None = None
) -> tuple[Event, Cut]:
    """One that a recorder would have kept."""
    kind = str(draw.generator.choice(list(shares), p=list(shares.values())))
    while True:
        event = simulate_event(draw, kind, mains_hz, rate_hz)
        try:
            cut = cut_samples(event.samples, event.rate_hz, event.time)
        except InputError:
            continue
        if cut.disturbed:
            return event, cut


def _training_event(draw: Draw) -> tuple[Event, Cut]:
    mains_hz = 60 if draw.chance(0.25) else 50
    return _event(draw, _TRAINING_SHARES, mains_hz, round(draw.log(900, 4000)) if draw.chance(0.08) else None)


def _training_record(draw: Draw, event: Event, cut: Cut) -> np.ndarray:
    """The seasons are invented, so most events get a time that says nothing, or none."""
    waves, chance = cut.waves, draw(0, 1)
    if draw.chance(0.25):  # a terminal unit's currents are coarse, to leave room for a short circuit
        step = np.abs(waves[:, 3:]).max() / np.abs(event.samples[:, 3:]).max() * _UNIT_AMPERES_A_COUNT
        waves = np.hstack([waves[:, :3], np.rint(waves[:, 3:] / step).astype(np.int16)])
    if chance < 0.35:
        return stamped(waves, event.time.month, event.time.hour)
    return stamped(waves, draw.integer(1, 12) if chance < 0.75 else 0, draw.integer(0, 23))


def write_events(folder: Path, count: int, seed: int, mains_hz: int) -> list[Path]:
    def labelled(number: int) -> Labelled:
        kind = list(PAPER_SHARES)[number % len(PAPER_SHARES)]
        event, _ = _event(Draw(FILES, seed, number), {kind: 1.0}, mains_hz)
        recording = Recording.from_arrays(
            dict(zip(CHANNELS, event.samples.T, strict=True)),
            event.rate_hz,
            name=f"{number:05}_{kind}",
            mains_hz=mains_hz,
            start_time=event.time,
            station="simulated",
        )
        return Labelled(recording, kind)

    return write_labelled(folder, map(labelled, progress.track(range(count), "Simulating events")))


def parity_signals(decisions: int, seed: int) -> Iterator[np.ndarray]:
    """In each signal: an event, variations of it, and one record that strains the arithmetic."""
    for number in range(-(-decisions // _RECORDS_A_SIGNAL)):
        draw = Draw(PARITY, seed, number)
        event, cut = _training_event(draw)
        varied = [augment.varied(draw, cut.waves, event.time) for _ in range(_RECORDS_A_SIGNAL - 2)]
        yield np.vstack([cut.record, _extreme(draw, cut.record, number), *varied])


def _extreme(draw: Draw, record: np.ndarray, number: int) -> np.ndarray:
    noise = draw.generator.integers(-32768, 32768, record.shape)
    rails = np.where(noise < 0, -32768, 32767)
    late = np.arange(RECORD_FRAMES)[:, None] > draw.integer(300, 900)
    kinds = (
        record.astype(int) * draw.integer(2, 200),
        record >> draw.integer(6, 14),
        np.where(late, rails, record >> 12),
        np.where(draw.generator.random(record.shape) < 0.002, rails, 0),
        noise,
        rails,
        0 * noise,
        0 * noise - 32768,
    )
    return np.clip(kinds[number % len(kinds)], -32768, 32767).astype(np.int16)
