"""Saving a unit's records."""

import itertools
import json
from pathlib import Path
from typing import Any

from edgefault.data import write_comtrade
from edgefault.device.terminal import FaultRecord, Terminal
from edgefault.device.unit import TripRecord, Unit
from edgefault.errors import InputError
from edgefault.files import replacing
from edgefault.progress import track


def fetch_records(unit: Unit | Terminal, folder: Path, number: int | None = None) -> list[dict[str, Any]]:
    """Save each record as COMTRADE, and its details as JSON. Returns the events, with `file`."""
    events = [event for event in unit.events() if number in (None, event["number"])]
    if number is not None and not events:
        raise InputError(f"{unit.port}: it has no event {number}. `events` lists those that it has.")
    saved = []
    for event in track(events, "Fetching records", len(events)):
        record = unit.record(event)
        saved.append({**event, "file": str(_save(record, folder)) if record else None})
    return saved


def _save(record: TripRecord | FaultRecord, folder: Path) -> Path:
    recording = record.recording()
    text = json.dumps(record.details(), indent=2) + "\n"
    # Numbers start again after a power loss, and every unit has its own, so a name may be taken.
    for copy in itertools.count(1):
        stem = recording.name + (f"-{copy}" if copy > 1 else "")
        notes = folder / f"{stem}.json"
        if not any(folder.glob(f"{stem}.*")) or (notes.exists() and notes.read_text() == text):
            break
    with replacing(notes) as scratch:
        scratch.write_text(text)
    return write_comtrade(recording, folder / f"{stem}.cfg")
