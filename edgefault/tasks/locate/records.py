"""From the meters' recordings to the records that the pipeline takes."""

from dataclasses import dataclass

import numpy as np

from edgefault.errors import InputError
from edgefault.reference.disturbance import BLOCK_FRAMES, CHANNELS, CYCLE_FRAMES, RECORD_FRAMES
from edgefault.tasks.locate.meter_signal import MeterSignal, meter_signal
from edgefault.tasks.locate.meters import MeteredEvent
from edgefault.tasks.locate.setup import Setup

NO_HEALTHY_CYCLE = "The record has no healthy cycle before the fault."
_STARTS_FAULTED = (
    "it is already unbalanced or overloaded at its start, so there is no healthy cycle to compare with. "
    "Record 2 cycles before the event, and check --channels."
)
_MOST_CUTS = 64
_PLAIN_STRENGTH = 10  # no noise reaches it


@dataclass(frozen=True)
class Cut:
    record: np.ndarray
    triggers: dict[int, int]
    """Each meter's, as a frame of its recording."""
    strength: float
    """0 if nothing triggered."""
    doubt: str = ""


@dataclass(frozen=True)
class Prepared:
    signals: dict[int, MeterSignal]
    cuts: list[Cut]
    """One for each disturbance, in order."""
    doubt: str
    """Why no section can be named, if none can."""
    unjudged: str
    """Why the event cannot be called normal even if no cut shows a fault."""

    def strongest(self) -> Cut:
        return max(self.cuts, key=lambda cut: cut.strength)


def prepare(setup: Setup, event: MeteredEvent) -> Prepared:
    signals = {
        meter: meter_signal(setup, recording, meter if event.is_own else None)
        for meter, recording in event.recordings.items()
    }
    if len({signal.swapped_bc for signal in signals.values()}) > 1:
        raise InputError(f"{event.name}: the meters' phases turn in opposite ways. Check their --channels.")
    lead = max(signals.values(), key=lambda signal: (bool(signal.triggers), signal.strengths.max()))
    strongest = sorted(sorted(lead.triggers, key=lead.strength)[-_MOST_CUTS:])
    cuts = [_cut(setup, signals, lead, trigger) for trigger in strongest if _has_whole_cycles(lead, trigger)]
    starts_faulted = any(signal.starts_faulted for signal in signals.values())
    if starts_faulted or (strongest and strongest[0] <= CYCLE_FRAMES + BLOCK_FRAMES):
        records = {meter: signal.record_from_dead() for meter, signal in signals.items()}
        cuts.insert(
            0, Cut(_joined(setup, records), dict.fromkeys(signals, BLOCK_FRAMES), np.inf, NO_HEALTHY_CYCLE)
        )
    unjudged = _STARTS_FAULTED if starts_faulted else ""
    if any(at > len(lead.frames) - CYCLE_FRAMES and lead.strength(at) > _PLAIN_STRENGTH for at in strongest):
        unjudged = "it ends within a cycle of a disturbance. Record 3 cycles after it."
    if not cuts:
        quiet = _cut(setup, signals, lead, len(lead.frames) // 2)
        cuts = [Cut(quiet.record, quiet.triggers, 0)]
    return Prepared(signals, cuts, _doubt(setup, event, signals), unjudged)


def _has_whole_cycles(signal: MeterSignal, trigger: int) -> bool:
    return CYCLE_FRAMES + BLOCK_FRAMES < trigger <= len(signal.frames) - CYCLE_FRAMES


def _doubt(setup: Setup, event: MeteredEvent, signals: dict[int, MeterSignal]) -> str:
    names, feeder = setup.meter_names, setup.site.feeder
    if not event.is_own:
        return (
            f"The record is not named for a meter of this model (bus {', '.join(names)} of {feeder.name}). "
            "If it comes from one, give it as --meter BUS=FILE."
        )
    if missing := [name for meter, name in enumerate(names) if meter not in signals]:
        return f"There is no record from the meter at bus {', '.join(missing)}."
    if any(signal.starts_faulted for signal in signals.values()):
        return NO_HEALTHY_CYCLE
    return " ".join(signal.doubt for signal in signals.values() if signal.doubt)


def _cut(setup: Setup, signals: dict[int, MeterSignal], lead: MeterSignal, trigger: int) -> Cut:
    triggers = {meter: _same_moment(signal, lead, trigger) for meter, signal in signals.items()}
    record = _joined(setup, {meter: signal.record(triggers[meter]) for meter, signal in signals.items()})
    ends_early = any(len(signals[meter].frames) - at < 2 * CYCLE_FRAMES for meter, at in triggers.items())
    doubt = "The record ends less than two cycles into the fault." if ends_early else ""
    return Cut(record, triggers, lead.strength(trigger), doubt)


def _same_moment(signal: MeterSignal, lead: MeterSignal, trigger: int) -> int:
    """With no common clock: the meter's own nearest trigger or, if it kept silent, the best guess."""
    if own := [at for at in signal.triggers if _has_whole_cycles(signal, at)]:
        nearest = min(own, key=lambda at: abs(at - trigger))
        is_another_event = abs(nearest - trigger) > 2 * CYCLE_FRAMES and len(lead.triggers) > len(own)
        if not (is_another_event and len(signal.frames) == len(lead.frames)):
            return nearest
    if len(signal.frames) == len(lead.frames):
        return trigger
    return min((int(signal.strengths.argmax()) + 1) * BLOCK_FRAMES, len(signal.frames) - CYCLE_FRAMES)


def _joined(setup: Setup, records: dict[int, np.ndarray]) -> np.ndarray:
    missing = np.zeros((RECORD_FRAMES, len(CHANNELS)), np.int16)
    return np.concatenate([records.get(meter, missing) for meter in range(setup.front.meters)], axis=1)
