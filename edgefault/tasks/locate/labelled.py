"""Labelled events: labels.csv gives each record a `label`, and may give `phases` and `section`."""

from collections.abc import Callable
from typing import TypeVar

from edgefault import progress
from edgefault.data import Labelled, read_labelled
from edgefault.data.unusable import report_unusable
from edgefault.errors import InputError
from edgefault.reference.locate.decision import TYPES, faulted_phases
from edgefault.tasks.locate.meters import MeteredEvent, as_event, grouped
from edgefault.tasks.locate.setup import Setup
from edgefault.tasks.locate.simulated import UNKNOWN, Labels
from edgefault.tasks.task import Data

Result = TypeVar("Result")


def read_events(
    setup: Setup, data: Data, use: Callable[[MeteredEvent], Result]
) -> list[tuple[Result, Labels, str]]:
    """What `use` makes of each event, with its labels and its group. One error lists all that are refused."""
    items = read_labelled(data.recorded, **data.reading)
    events, reasons = [], []
    for rows in progress.track(
        grouped(setup.meter_names, [item.recording for item in items]), "Reading events"
    ):
        try:
            event = as_event(setup.meter_names, [items[row].recording for row in rows])
            labels, *others = {_labels(setup, items[row]) for row in rows}
            if others:
                raise InputError(f"{event.name}: its meters' records have different labels. Make them agree.")
            events.append((use(event), labels, items[rows[0]].group))
        except InputError as error:
            reasons.append(str(error))
    report_unusable(reasons, len(events), data.reading.get("skip_unusable", False))
    return events


def _labels(setup: Setup, item: Labelled) -> Labels:
    name, label, sections = item.recording.name, item.label.replace(" ", "_"), setup.site.feeder.sections
    if label not in TYPES:
        raise InputError(f"{name}: its label is {item.label}. Give one of {', '.join(TYPES)}.")
    kind = TYPES.index(label)
    if not kind:
        return Labels(kind)
    phases = "".join(sorted(item.extra.get("phases", item.extra.get("phase", "")).strip().upper()))
    possible = [faulted_phases(kind, phase) for phase in range(3)]
    if phases and phases not in possible:
        raise InputError(
            f"{name}: its phases are {phases}. For {label}, give {' or '.join(sorted(set(possible)))}."
        )
    section = item.extra.get("section", "").strip()
    if section and section not in sections:
        raise InputError(
            f"{name}: the feeder {setup.site.feeder.name} has no section {section}. "
            f"Its sections have names such as {sections[0]}."
        )
    return Labels(
        kind, possible.index(phases) if phases else UNKNOWN, sections.index(section) if section else UNKNOWN
    )
