"""Which recording comes from which meter, and which recordings are one event."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgefault.data import Recording, find_recordings, read
from edgefault.errors import InputError


@dataclass(frozen=True)
class MeteredEvent:
    name: str
    recordings: dict[int, Recording]
    """By the meter's place in the model's list. A record from anywhere else takes the first place."""
    is_own: bool


@dataclass(frozen=True)
class _Files:
    """Those of one folder, which can be told apart only once they are read."""

    paths: list[Path]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def _meter_named(names: Sequence[str], station: str, path: Path | None) -> int | None:
    for said, bare_numbers in ((_plain(station), True), (_plain(path.stem) if path else "", False)):
        for index, name in enumerate(map(_plain, names)):
            is_bare = said == name and (bare_numbers or not name.isdecimal())
            if said and (is_bare or said in (f"bus{name}", f"meter{name}")):
                return index
    return None


def meter_of(names: Sequence[str], recording: Recording) -> int | None:
    """By the station's name or, failing that, by a file name such as bus6.csv."""
    return _meter_named(names, recording.station, recording.path)


def grouped(names: Sequence[str], recordings: Sequence[Recording]) -> list[list[int]]:
    """Each event's rows: a folder's records from the model's meters are one, and any other stands alone."""
    events: dict[Any, list[int]] = {}
    for row, recording in enumerate(recordings):
        shares = len(names) > 1 and meter_of(names, recording) is not None
        events.setdefault((recording.path and recording.path.parent) if shares else row, []).append(row)
    return list(events.values())


def as_event(names: Sequence[str], recordings: Sequence[Recording]) -> MeteredEvent:
    first = recordings[0]
    if meter_of(names, first) is None:
        return MeteredEvent(first.name, {0: first}, is_own=False)
    placed: dict[int, Recording] = {}
    for recording in recordings:
        other = placed.setdefault(meter := meter_of(names, recording) or 0, recording)
        if other is not recording:
            raise InputError(
                f"{other.name} and {recording.name} both come from the meter at bus {names[meter]}. "
                "Put each event in a folder of its own."
            )
    name = str(first.path.parent) if first.path and len(recordings) > 1 else first.name
    return MeteredEvent(name, placed, is_own=True)


def sources_in(names: Sequence[str], paths: Any) -> list[Any]:
    files = find_recordings(paths)
    if len(names) == 1:
        return list(files)
    events: dict[Path, list[Path]] = {}
    for path in files:
        meter = _meter_named(names, "", path)
        if meter is None:
            with suppress(InputError):  # it is read again for its answer, and reported then
                meter = meter_of(names, read(path))
        events.setdefault(path if meter is None else path.parent, []).append(path)
    return [_Files(group) for group in events.values()]


def read_event(names: Sequence[str], source: Any, **reading: Any) -> MeteredEvent:
    """From a recording, a folder or list with one for each meter, or a mapping from buses to recordings."""
    if isinstance(source, Mapping):
        return _given_by_bus(names, {str(bus): read(record, **reading) for bus, record in source.items()})
    if isinstance(source, _Files):
        sources: list[Any] = source.paths
    elif isinstance(source, str | os.PathLike) and Path(source).is_dir():
        sources = find_recordings(source)
    elif (
        isinstance(source, list)
        and source
        and all(isinstance(s, str | os.PathLike | Recording) for s in source)
    ):
        sources = source
    else:
        sources = [source]
    recordings = [read(each, **reading) for each in sources]
    if len(grouped(names, recordings)) > 1:
        raise InputError(
            f"{recordings[0].name} and the others are not one event at the meters {', '.join(names)}. "
            "Give each its meter with --meter BUS=FILE, or use predict_all for separate events."
        )
    return as_event(names, recordings)


def _given_by_bus(names: Sequence[str], recordings: dict[str, Recording]) -> MeteredEvent:
    if not recordings:
        raise InputError(f"No record was given. Give one for each of the meters {', '.join(names)}.")
    for bus, recording in recordings.items():
        if bus not in names:
            raise InputError(
                f"{recording.name}: the model has no meter at bus {bus}, only at {', '.join(names)}."
            )
        said = meter_of(names, recording)
        if said is not None and names[said] != bus:
            raise InputError(
                f"{recording.name}: it was given for bus {bus}, but is named for bus {names[said]}. "
                "Check that the meters' files are not swapped."
            )
    name = ", ".join(recording.name for recording in recordings.values())
    return MeteredEvent(name, {names.index(bus): record for bus, record in recordings.items()}, is_own=True)
