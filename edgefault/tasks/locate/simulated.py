"""Simulated events as the meters would record them: as records, as examples and as files."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np

from edgefault import parallel
from edgefault.data import Labelled, Recording, write_labelled
from edgefault.data.examples import Examples
from edgefault.errors import InputError
from edgefault.reference.disturbance import CHANNELS, CYCLE_FRAMES, PRE_TRIGGER_FRAMES, RECORD_FRAMES
from edgefault.reference.locate.decision import PHASE_MASKS, TYPES
from edgefault.simulate.feeder.scenes import EVENTS_A_STATE, Conditions, Scene, possible_mistakes, scenes
from edgefault.simulate.feeder.sensors import NOISE_RANGE_DB, NOISES
from edgefault.simulate.feeder.transients import FRAMES, ONSET_FRAME
from edgefault.simulate.household.draw import Draw
from edgefault.tasks.locate.native_front import SEEN, NativeFront
from edgefault.tasks.locate.repair import repaired
from edgefault.tasks.locate.setup import Setup

# Streams of random numbers, so that no seed makes a test event that training has seen.
TRAINING, VALIDATION, TEST, EVALUATION, FILES, PARITY, BASELINE = range(7)
UNKNOWN = -1
_STATES_A_JOB = 25
_LEAST_TRAINING_DB = 4
_MOST_TOLD_LATE_S = 0.01


@dataclass(frozen=True)
class Labels:
    """UNKNOWN where there is nothing to learn."""

    type: int
    special_phase: int = UNKNOWN
    section: int = UNKNOWN
    fits: int = UNKNOWN
    triggered: bool = True


def named_conditions(name: str, setup: Setup) -> Conditions:
    named = {
        "test": Conditions(),
        "mismatch": Conditions(line_error=0.1, source_error=0.3),
        "clearing": Conditions(clearing_share=1),
        "saturation": Conditions(saturating_share=1),
        "breaker": Conditions(opening_share=1),
        "elsewhere": Conditions(elsewhere=True),
    } | {mistake: Conditions(mistake=mistake) for mistake in possible_mistakes(setup.site)}
    noise, _, level = name.partition(":")
    if noise in NOISES and level.isdecimal() and NOISE_RANGE_DB[0] <= int(level) <= NOISE_RANGE_DB[1]:
        return Conditions(noise=(noise, int(level)))
    if name not in named:
        raise InputError(
            f"There are no conditions {name} for this model. Give one of {', '.join(named)}, or one of "
            f"{', '.join(NOISES)} with {NOISE_RANGE_DB[0]} to {NOISE_RANGE_DB[1]} dB, as in pulse:5."
        )
    return named[name]


def training_conditions(setup: Setup, draw: Draw) -> Conditions:
    """Wider than the test conditions, with other feeders for the type and with mistakes to be noticed."""
    conditions = Conditions(
        position=(0.03, 0.97),
        fault_ohm=(0.08, 120),
        total_load_spread=0.6 if draw.chance(0.15) else 0.32,
        line_error=max(draw(-0.06, 0.12), 0),
        source_error=0.33 if draw.chance(0.6) else 0,
        voltage_error=draw.small(0.06),
        frequency_error=0.02 if draw.chance(0.15) else 0.004,
        gain_error=draw(0.003, 0.007),
        snr_db=40 if draw.chance(0.7) else draw(36, 65),
        noise_floor_a=0.5 if draw.chance(0.8) else draw(0, 0.7),
        distortion=draw(0, 0.04) if draw.chance(0.2) else 0,
        clearing_share=0.12,
        saturating_share=0.05,
        opening_share=0.1,
    )
    alone, mistakes = len(setup.site.meters) == 1, possible_mistakes(setup.site)
    if draw.chance(0.3 if alone else 0.12):
        return replace(
            conditions,
            elsewhere=True,
            fault_ohm=(0.08, 50),
            snr_db=draw(36, 70),
            distortion=draw.small(0.3),
            clearing_share=0.35,
            saturating_share=0.15,
            opening_share=0.25,
        )
    if draw.chance(0.06 if alone else 0.22):
        # A changed tie is much the hardest to notice.
        conditions = replace(conditions, mistake=mistakes[-1] if draw.chance(0.6) else draw.one_of(mistakes))
    noise = _noise_at_one_meter if alone else _noise_at_several
    return replace(conditions, noise=noise(conditions, draw))


def _noise_at_one_meter(conditions: Conditions, draw: Draw) -> tuple[str, float] | None:
    """Seldom: it needs only the type through heavy noise, which is soon learnt."""
    if conditions.mistake or not draw.chance(0.14):
        return None
    level_db = NOISE_RANGE_DB[0] + draw.small(30)
    return draw.one_of(list(NOISES)), level_db


def _noise_at_several(conditions: Conditions, draw: Draw) -> tuple[str, float] | None:
    """Often, and mostly heavy and Gaussian, under which sections are hardest to tell apart."""
    if not draw.chance(0.14 if conditions.mistake else 0.48):
        return None
    kind = "gaussian" if draw.chance(0.75) else draw.one_of(list(NOISES))
    return kind, _LEAST_TRAINING_DB + draw.small(30) * draw(0.3, 1)


def cut_record(setup: Setup, front: NativeFront, scene: Scene, draw: Draw) -> tuple[np.ndarray, bool]:
    """The record, and whether any meter triggered. The first to do so tells those that have not."""
    frames = setup.digitise(np.ascontiguousarray(scene.waves.transpose(0, 2, 1)))
    own = [front.first_trigger(meter) for meter in frames]
    first = min(filter(None, own), default=ONSET_FRAME + CYCLE_FRAMES // 2)
    record = np.zeros((RECORD_FRAMES, setup.front.meters, len(CHANNELS)), np.int16)
    for meter, trigger in enumerate(own):
        if not 0 < trigger <= first + CYCLE_FRAMES * 3 // 2:
            trigger = first + round(draw(0, _MOST_TOLD_LATE_S) * setup.rate_hz)
        start = min(trigger - PRE_TRIGGER_FRAMES, FRAMES - RECORD_FRAMES)
        record[:, meter] = frames[meter, start : start + RECORD_FRAMES]
    return record.reshape(RECORD_FRAMES, -1), any(own)


def labelled_records(
    setup: Setup, front: NativeFront, conditions: Conditions | None, draw: Draw
) -> Iterator[tuple[np.ndarray, Labels]]:
    """Those of one state of the feeder. Without `conditions` they are for training."""
    training, conditions = conditions is None, conditions or training_conditions(setup, draw)
    miswired = conditions.mistake in ("swapped_meters", "reversed_ct")
    for scene in scenes(setup.site, conditions, draw):
        # As the host does to a recording. A chip cannot, so training sees the damage.
        if conditions.noise and not training:
            scene = replace(scene, waves=np.apply_along_axis(repaired, -1, scene.waves, CYCLE_FRAMES))
        event, (record, triggered) = scene.event, cut_record(setup, front, scene, draw)
        labels = Labels(TYPES.index(event.label), triggered=triggered)
        if labels.type:
            fits = not (conditions.mistake or conditions.elsewhere)
            labels = replace(labels, special_phase=event.phase, section=event.place, fits=int(fits))
        if training:
            if labels.type and not triggered:
                continue
            if labels.fits != 1:
                labels = replace(labels, section=UNKNOWN)
            if miswired:
                labels = replace(labels, special_phase=UNKNOWN)
            elif setup.front.meters > 1 and not conditions.elsewhere and draw.chance(0.02):
                lost = draw.generator.permutation(setup.front.meters)[
                    : draw.integer(1, setup.front.meters - 1)
                ]
                record.reshape(RECORD_FRAMES, -1, len(CHANNELS))[:, lost] = 0
                labels = replace(labels, section=UNKNOWN, fits=UNKNOWN)
        yield record, labels


def as_examples(front: NativeFront, records: Iterator[tuple[np.ndarray, Labels]]) -> Examples:
    rows = [(*front.make_inputs(record), labels) for record, labels in records]
    inputs, seen, labelled = zip(*rows, strict=True)
    targets = {name: np.array([getattr(row, name) for row in labelled]) for name in vars(labelled[0])}
    facts = np.frombuffer(b"".join(row.tobytes() for row in seen), SEEN)
    targets |= {name: facts[name].copy() for name in ("first_phase", "complete", "healthy_before")}
    # The network sees the phases turned so that the front end's guess comes first.
    has_one = (targets["special_phase"] != UNKNOWN) & (np.ptp(PHASE_MASKS[targets["type"]], axis=1) > 0)
    targets["phase"] = np.where(has_one, (targets["special_phase"] - targets["first_phase"]) % 3, UNKNOWN)
    return Examples([np.stack(values) for values in zip(*inputs, strict=True)], targets, np.ones(len(rows)))


def _job(setup: Setup, conditions: Conditions | None, seed: tuple[int, int], states: range) -> Examples:
    front = NativeFront(setup)
    return as_examples(
        front,
        (row for state in states for row in labelled_records(setup, front, conditions, Draw(*seed, state))),
    )


def simulated_examples(
    setup: Setup, conditions: Conditions | None, events: float, seed: int, stream: int
) -> Examples:
    NativeFront(setup)  # compiled once, before the workers start
    states = range(math.ceil(events / EVENTS_A_STATE))
    jobs = [states[start : start + _STATES_A_JOB] for start in states[::_STATES_A_JOB]]
    work = partial(_job, setup, conditions, (seed, stream))
    return Examples.join(list(parallel.spread(work, jobs, "Simulating events", least=24)))


def parity_signals(setup: Setup, decisions: int, seed: int) -> Iterator[np.ndarray]:
    """Each holds two records. Among them are the extremes of the ADC, which no feeder gives."""
    front = NativeFront(setup)

    def records() -> Iterator[np.ndarray]:
        for state in count():
            draw = Draw(seed, PARITY, state)
            for record, _ in labelled_records(setup, front, None, draw):
                yield record
            square = np.where(record > 0, 32767, -32768)
            noise = draw.generator.integers(-32768, 32768, record.shape)
            stepped = square * np.where(np.arange(RECORD_FRAMES) < draw.integer(300, 700), -1, 1)[:, None]
            extremes = (
                square,
                noise,
                np.clip(stepped, -32768, 32767),
                record * 0,
                np.full_like(record, -32768),
                record >> 9,
            )
            yield extremes[state % len(extremes)].astype(np.int16)

    endless = records()
    return (np.concatenate(list(islice(endless, 2))) for _ in range(math.ceil(decisions / 2)))


def write_events(setup: Setup, folder: Path, events: int, seed: int, conditions: Conditions) -> list[Path]:
    """One meter gives a file for each event, and several give a folder for each."""
    endless = (
        scene for state in count() for scene in scenes(setup.site, conditions, Draw(seed, FILES, state))
    )
    named = ((f"event_{number:05}", scene) for number, scene in enumerate(islice(endless, events), 1))
    if setup.front.meters == 1:
        return write_labelled(folder, (_labelled(setup, scene, 0, name) for name, scene in named))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: it is in use. Give a new or empty folder.")
    return [
        path
        for name, scene in named
        for path in write_labelled(
            folder / name,
            (_labelled(setup, scene, meter, f"bus_{bus}") for meter, bus in enumerate(setup.meter_names)),
        )
    ]


def _labelled(setup: Setup, scene: Scene, meter: int, name: str) -> Labelled:
    event, site = scene.event, setup.site
    recording = Recording.from_arrays(
        dict(zip(CHANNELS, scene.waves[meter], strict=True)),
        setup.rate_hz,
        name=name,
        mains_hz=site.mains_hz,
        station=f"bus {setup.meter_names[meter]}",
    )
    extra = {"event": event.kind}
    if event.label != "normal":
        extra |= {"phases": event.phases, "section": site.feeder.sections[event.place]}
        if event.kind != "open_conductor":
            extra |= {"position": f"{event.position:.3f}", "fault_ohm": f"{event.ohm.real:.3g}"}
    return Labelled(recording, event.label, extra=extra)
