"""Writing a labelled folder that `read_labelled` reads back."""

import csv
import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path, PureWindowsPath

import numpy as np

from edgefault.data.folders import recordings_in
from edgefault.data.formats.comtrade_writer import write_comtrade
from edgefault.data.labelled import COLUMNS, Labelled
from edgefault.data.partners import in_any_case
from edgefault.data.recording import Recording
from edgefault.data.sheets import INTERVALS, LABELS
from edgefault.data.units import parse_quantity
from edgefault.errors import InputError

_FULL_SCALE = 2**23 - 1


def write_labelled(folder: str | os.PathLike[str], items: Iterable[Labelled]) -> list[Path]:
    """Write recordings and their labels.csv; return the recordings' paths. If it fails, nothing is written.

    A lone line current becomes 24-bit FLAC, anything else COMTRADE.
    """
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: it is a file. Give a new or empty folder.")
    if folder.exists() and (
        in_any_case(folder, LABELS) or in_any_case(folder, INTERVALS) or recordings_in(folder)
    ):
        raise InputError(f"{folder}: it already holds recordings or labels. Give a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    rows: list[dict[str, object]] = []
    intervals: list[dict[str, object]] = []
    stems = {"labels", "intervals"}
    with tempfile.TemporaryDirectory(dir=folder, prefix=".edgefault-") as scratch:
        for item in items:
            stem = _free_stem(item.recording, stems, len(rows) + 1)
            rows.append(_write_one(item, Path(scratch), stem))
            intervals += [{"file": rows[-1]["file"], **interval._asdict()} for interval in item.intervals]
        if intervals:
            write_sheet(Path(scratch, INTERVALS), intervals)
        write_sheet(Path(scratch, LABELS), rows)
        written = sorted(Path(scratch).iterdir(), key=lambda path: path.name == LABELS)
        if taken := [path.name for path in written if os.path.lexists(folder / path.name)]:
            raise InputError(f"{folder / taken[0]}: it already exists. Give a new or empty folder.")
        for path in written:
            path.rename(folder / path.name)
    return [folder / str(row["file"]) for row in rows]


def _free_stem(recording: Recording, taken: set[str], number: int) -> str:
    name = PureWindowsPath(recording.name).stem if recording.path else recording.name
    stem = re.sub(r"[^\w-]+", "_", name).strip("_-")[:80] or "recording"
    while stem.lower() in taken or PureWindowsPath(stem).is_reserved():
        stem += f"_{number}"
    taken.add(stem.lower())
    return stem


def _write_one(item: Labelled, folder: Path, stem: str) -> dict[str, object]:
    recording = item.recording
    row: dict[str, object] = {
        "file": "",
        "label": item.label,
        "load": item.load,
        "rate_hz": f"{recording.rate_hz:.12g}",
        "mains_hz": f"{recording.mains_hz:g}" if recording.mains_hz else "",
        "group": item.group if item.group_given else "",
    }
    lone = recording.channels[0]
    if (
        len(recording.channels) == 1
        and lone.role in (None, "current")
        and recording.si_per_unit(lone, "current")
    ):
        row["file"] = f"{stem}.flac"
        row["amps_per_count"] = _write_flac(recording, folder / f"{stem}.flac")
        if recording.station:
            row["station"] = recording.station
    else:
        row["file"] = write_comtrade(recording, folder / f"{stem}.cfg").name
        if any(channel.assigned for channel in recording.channels):
            chosen = enumerate(recording.channels, 1)
            row["channels"] = ",".join(f"{c.role}=#{number}" for number, c in chosen if c.assigned and c.role)
    if recording.start_time:
        row["time"] = recording.start_time.isoformat()
    # `arc_start_s` has no field of its own, so a caller may give it among the extras.
    return row | {key: cell for key, cell in item.extra.items() if key not in COLUMNS or key == "arc_start_s"}


def _write_flac(recording: Recording, path: Path) -> float:
    import soundfile

    amps_per_count = (
        max(float(abs(block).max()) for block in recording.blocks("current")) or 1.0
    ) / _FULL_SCALE
    # FLAC cannot state every rate; labels.csv has the exact one.
    header_hz = max(round(recording.rate_hz), 1)
    header_hz = header_hz if header_hz < 2**16 else min(round(header_hz, -1), 655_350)
    with soundfile.SoundFile(path, "w", header_hz, 1, "PCM_24") as file:
        for block in recording.blocks("current"):
            file.write(np.round(block / amps_per_count).astype(np.int32) << 8)
    return amps_per_count


def write_sheet(path: Path, rows: Iterable[Mapping[str, object]]) -> None:
    def as_text(cell: object) -> str:
        text = str(cell)
        return f"'{text}" if text.startswith(tuple("=+-@")) and not parse_quantity(text) else text

    rows = list(rows)
    columns = list(dict.fromkeys(["file", "label", *(column for row in rows for column in row)]))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text, columns))
        writer.writerows([as_text(row.get(column, "")) for column in columns] for row in rows)
