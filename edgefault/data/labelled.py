"""Recordings with their labels, from folders, files and arrays."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edgefault.data.folders import find_recordings
from edgefault.data.intervals import ARC, NORMAL, Interval, intervals_from_arc_voltage
from edgefault.data.partners import in_any_case
from edgefault.data.reading import ChannelList, read_array, read_file
from edgefault.data.recording import Recording
from edgefault.data.sheets import INTERVALS, LABELS, Row, identity, read_sheet, row_for, sheet_listing
from edgefault.data.spill import Shelf
from edgefault.data.unusable import report_unusable
from edgefault.errors import InputError

# The columns of labels.csv that have a meaning here; the others are `extra`.
COLUMNS = (
    *("file", "label", "load", "rate_hz", "mains_hz", "amps_per_count", "volts_per_count"),
    *("arc_start_s", "group", "time", "channels"),
)


@dataclass(frozen=True, eq=False)
class Labelled:
    recording: Recording
    label: str
    group: str = ""  # recordings of one group stay in one split; by default, the recording alone
    load: str = ""
    intervals: tuple[Interval, ...] = ()  # if any, time outside them has no label
    extra: Mapping[str, str] = field(default_factory=dict)
    group_given: bool = False

    def __post_init__(self) -> None:
        own = (
            identity(self.recording.path)
            if self.recording.path
            else f"{self.recording.name}@{id(self.recording):x}"
        )
        object.__setattr__(self, "group_given", bool(self.group) and self.group != own)
        object.__setattr__(self, "group", self.group or own)
        object.__setattr__(self, "intervals", tuple(Interval(*interval) for interval in self.intervals))


def read_labelled(
    sources: Any,
    *,
    rate_hz: float | None = None,
    channels: ChannelList = None,
    scale: float | None = None,
    skip_unusable: bool = False,
    check: Callable[[Labelled], object] | None = None,
    usual_label: str = "",
) -> list[Labelled]:
    """Read a source, or a list of them: folders, labelled files, `(x, y)` pairs or `Labelled` objects.

    `check` raises InputError for a recording that the task cannot use. All that are unusable are listed in
    one InputError or, with `skip_unusable`, reported and left out. `usual_label` is for files that nothing
    labels.
    """
    usable, reasons, shelf = [], [], Shelf()
    for name, load in _loaders(sources, set(), usual_label, rate_hz=rate_hz, channels=channels, scale=scale):
        try:
            item = load()
            if item.recording.path:  # arrays are in the caller's memory already
                item = replace(item, recording=shelf.keep(item.recording))
            if check:
                check(item)
            usable.append(item)
        except InputError as error:
            reasons.append(str(error) if name in str(error) else f"{name}: {error}")
    report_unusable(reasons, len(usable), skip_unusable)
    if not usable:
        raise InputError("No recordings were given. Give a labelled folder or an (x, y) pair.")
    return usable


def _is_pair(source: Any) -> bool:
    if not isinstance(source, tuple | list) or len(source) != 2:
        return False
    x, y = source
    return not isinstance(x, str | os.PathLike | Labelled) and (
        not isinstance(y, str | os.PathLike | Labelled) and hasattr(y, "__len__") and all(map(np.isscalar, y))
    )


def _loaders(
    source: Any, seen: set[str], usual_label: str, **options: Any
) -> Iterator[tuple[str, Callable[[], Labelled]]]:
    if isinstance(source, Labelled):
        yield source.recording.name, lambda: source
    elif isinstance(source, str | os.PathLike):
        root = Path(source)
        root = root.parent if root.name.lower() == LABELS and root.is_file() else root
        for path in find_recordings(root):
            if identity(path) not in seen:
                seen.add(identity(path))
                yield str(path), partial(_from_file, path, root, usual_label, **options)
    elif _is_pair(source):
        x, y = source
        x = x.to_numpy() if hasattr(x, "to_numpy") else x
        if len(x) != len(y) or (len(x) and np.ndim(x[0]) == 0):
            raise InputError(
                f"x must have a recording in each row and y a label for each; x has {len(x)} rows "
                f"of shape {np.shape(x[0]) if len(x) else ()} and y has {len(y)} labels."
            )
        if options["rate_hz"] is None:
            raise InputError("Arrays state no sample rate. Give rate_hz.")
        for row, (values, label) in enumerate(zip(x, y, strict=True)):
            yield f"x[{row}]", partial(_from_array, values, label, f"x[{row}]", **options)
    elif isinstance(source, Sequence | Iterator):
        for each in source:
            yield from _loaders(each, seen, usual_label, **options)
    else:
        raise InputError(f"A {type(source).__name__} has no labels. Give a folder, a file or an (x, y) pair.")


def _from_array(values: np.ndarray, label: Any, name: str, **options: Any) -> Labelled:
    if isinstance(label, bool | np.bool_ | float | np.floating):
        if not float(label).is_integer():
            raise InputError(f"{name}: its label is {label}. Give names or whole numbers.")
        label = int(label)
    return Labelled(read_array(values, name, **options), str(label).strip().lower())


def _from_file(path: Path, root: Path, usual_label: str, **options: Any) -> Labelled:
    labels = in_any_case(root, LABELS)
    row = row_for(path) or (read_sheet(labels).row_for(path) if labels else None)
    recording = read_file(path, row, **options)
    row = row or Row(str(path), {}, frozenset())
    label = row.word("label") or _folder_label(path, root)
    intervals = _listed_intervals(path, recording, label) or _from_onset(row, recording, label)
    if not intervals and label in ("", ARC, NORMAL) and recording.has("arc_voltage"):
        intervals = _from_arc_voltage(recording, label)
        label = label or (ARC if any(interval.label == ARC for interval in intervals) else NORMAL)
    if not label and intervals:
        label = next((interval.label for interval in intervals if interval.label != NORMAL), NORMAL)
    label = label or ("" if labels else usual_label)
    if not label:
        raise InputError(
            f"{path}: it has no label. List it in {LABELS}, or put it in a folder named for its label."
        )
    extra = {column: cell for column, cell in row.cells.items() if column not in COLUMNS}
    return Labelled(recording, label, row.word("group"), row.word("load"), intervals, extra)


def _folder_label(path: Path, root: Path) -> str:
    """The nearest folder called arc or normal, else the first one below the folder that was given."""
    if not (root.is_dir() and path.is_relative_to(root)):
        root = path.parent
    below = path.relative_to(root).parts[:-1]
    names = [name.lower() for name in below]
    given = root.absolute()
    # A given folder called `arc` may be a project's; it is a label if it stands beside `normal`.
    if not below or all(in_any_case(given.parent, label) for label in (ARC, NORMAL)):
        names.insert(0, given.name.lower())
    if known := [name for name in names if name in (ARC, NORMAL)]:
        return known[-1]
    # A file that a labels.csv leaves out has been forgotten, whatever its folder is called.
    has_sheet = any(in_any_case(root.joinpath(*below[:depth]), LABELS) for depth in range(len(below) + 1))
    return below[0].lower() if below and not has_sheet else ""


def _listed_intervals(path: Path, recording: Recording, label: str) -> tuple[Interval, ...]:
    sheet = sheet_listing(path, INTERVALS)
    intervals: list[Interval] = []
    for row in sheet.rows_for(path) if sheet else []:
        start_s, end_s = row.number("start_s"), row.number("end_s")
        its_label = row.word("label") or label
        if start_s is None or end_s is None or not its_label:
            raise InputError(f"{row.where}: an interval needs start_s, end_s and label. Fill them in.")
        if not 0 <= start_s < end_s or start_s > recording.duration_s:
            raise InputError(
                f"{row.where}: {start_s:g} to {end_s:g} s is not inside the recording's "
                f"{recording.duration_s:g} s. "
                "Count seconds from its first sample."
            )
        if any(o.label != its_label and o.start_s < end_s and start_s < o.end_s for o in intervals):
            raise InputError(f"{row.where}: it overlaps an interval with another label. Correct one of them.")
        intervals.append(Interval(start_s, end_s, its_label))
    return tuple(sorted(set(intervals)))


def _from_onset(row: Row, recording: Recording, label: str) -> tuple[Interval, ...]:
    onset_s = row.number("arc_start_s")
    if onset_s is None or (onset_s == 0 and label):
        return ()
    if label == NORMAL:
        raise InputError(f"{row.where}: it is labelled normal but has an arc_start_s. Correct one of them.")
    if not 0 <= onset_s <= recording.duration_s:
        raise InputError(
            f"{row.where}: arc_start_s {onset_s:g} is outside the recording's {recording.duration_s:g} s. "
            "Count seconds from its first sample."
        )
    arc = Interval(onset_s, recording.duration_s + 1 / recording.rate_hz, label or ARC)
    return (Interval(0.0, onset_s, NORMAL), arc) if onset_s else (arc,)


def _from_arc_voltage(recording: Recording, label: str) -> tuple[Interval, ...]:
    intervals = intervals_from_arc_voltage(recording)
    arcs = [interval for interval in intervals if interval.label == ARC]
    if label and (label == ARC) != bool(arcs):
        shown = f"an arc at {arcs[0].start_s:g} s" if arcs else "no arc"
        raise InputError(
            f"{recording.name}: it is labelled {label}, but its arc voltage shows {shown}. "
            f"Correct the label, or give volts_per_count or arc_start_s in {LABELS}."
        )
    return intervals if arcs else ()
