"""Finding the recordings among the files of a folder."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from edgefault.data.partners import in_any_case, partner
from edgefault.data.reading import READERS, UNREADABLE
from edgefault.data.sheets import INTERVALS, LABELS, identity, read_sheet
from edgefault.errors import InputError

_NOTES = re.compile(r"(?i)(read_?me|licen[cs]e|copying|notes?|source|changelog|requirements)([-_ ].*)?\.txt")
_ORIGINALS = ("as_found", "originals", "licences", "licenses")


def find_recordings(paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The given files, and the recordings in and below the given folders, each once."""
    found: dict[str, Path] = {}
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder. Check the path.")
        recordings = recordings_in(path) if path.is_dir() else [path]
        if not recordings:
            raise InputError(f"{path}: it holds no recordings. These are read: {' '.join(READERS)}.")
        for recording in recordings:
            found.setdefault(identity(recording), recording)
    return list(found.values())


def recordings_in(folder: Path) -> list[Path]:
    """What labels.csv lists, whether or not it exists, then whatever else looks like a recording."""
    found: dict[str, Path] = {}
    for path in _walk(folder, set(), None):
        found.setdefault(identity(path), path)
    return list(found.values())


def _walk(folder: Path, visited: set[Path], in_use: set[Path] | None) -> Iterator[Path]:
    """`in_use` is the folders from which the nearest labels.csv above lists files."""
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    if labels := in_any_case(folder, LABELS):
        sheet = read_sheet(labels)
        listed = [sheet.file_of(row) for row in sheet.rows]
        yield from listed
        in_use = {folder, *(path.parent for path in listed)}
    if intervals := in_any_case(folder, INTERVALS):
        sheet = read_sheet(intervals)
        yield from map(sheet.file_of, sheet.rows)
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__MACOSX")))
    recordings = [path for path in entries if _is_recording(path)]
    if in_use is None or folder in in_use:
        yield from recordings
    elif recordings and folder.name.lower() not in _ORIGINALS:
        logging.getLogger("edgefault").warning("%s: left out, because %s lists nothing in it", folder, LABELS)
    for path in entries:
        if path.is_dir():
            yield from _walk(path, visited, in_use)


def _is_recording(path: Path) -> bool:
    suffix = path.suffix.lower()
    return (
        (suffix in READERS or suffix in UNREADABLE)
        and path.stem.lower() not in ("labels", "intervals")
        and not _NOTES.fullmatch(path.name)
        and not (suffix == ".dat" and partner(path, ".cfg"))
        and not path.is_dir()
    )
