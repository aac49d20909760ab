"""`read`: any source to a Recording, with what the user and labels.csv add to it."""

import logging
import math
import os
import pkgutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgefault.data.formats.arrays import array_columns
from edgefault.data.formats.columns import Columns, to_recording
from edgefault.data.limits import check_size
from edgefault.data.partners import partner
from edgefault.data.recording import Recording
from edgefault.data.roles import CURRENTS, Choice, assign_roles, parse_choices
from edgefault.data.sheets import Row, row_for
from edgefault.data.timing import Timing
from edgefault.data.units import parse_unit
from edgefault.errors import InputError

Source = str | os.PathLike[str] | np.ndarray | Recording
ChannelList = str | Sequence[str] | None

_TABLE = "table:read_table"
READERS = {
    **dict.fromkeys([".wav", ".flac", ".w64", ".rf64"], "audio:read_audio"),
    **dict.fromkeys([".csv", ".tsv", ".txt", ".dat", ".lvm", ".asc", ".prn"], _TABLE),
    **dict.fromkeys([".cfg", ".cff"], "comtrade:read_comtrade"),
    ".npy": "arrays:read_npy",
    ".npz": "arrays:read_npz",
    ".mat": "arrays:read_mat",
    ".tdms": "tdms:read_tdms",
}
# Captures in forms that we cannot read. A folder import names them rather than passing them by.
UNREADABLE = {
    *(".wfm", ".isf", ".bin", ".trc", ".psdata", ".wdf", ".h5", ".hdf5", ".cev", ".pqd"),
    *(".xls", ".xlsx", ".ods", ".parquet", ".mp3", ".ogg", ".m4a", ".zip", ".gz"),
}
_log = logging.getLogger("edgefault")


def read(
    source: Source, *, rate_hz: float | None = None, channels: ChannelList = None, scale: float | None = None
) -> Recording:
    """Read a file or an array.

    `rate_hz` and `channels` say what the source does not. `scale` is amperes per stored unit; for WAV and
    FLAC, amperes at full scale. Each outweighs a labels.csv that lists the file.
    """
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return read_file(path, row_for(path), rate_hz, channels, scale)
    if isinstance(source, Recording):
        _check_arguments(source.name, rate_hz, scale)
        return _completed(source, rate_hz, parse_choices(channels), scale)
    return read_array(source, "array", rate_hz, channels, scale)


def read_array(
    values: np.ndarray, name: str, rate_hz: float | None, channels: ChannelList, scale: float | None
) -> Recording:
    _check_arguments(name, rate_hz, scale)
    try:
        array = values.to_records(index=False) if hasattr(values, "to_records") else np.asanyarray(values)
    except ValueError as error:
        raise InputError(
            f"{name}: its rows differ in length. Give samples, or samples by channels."
        ) from error
    choices = parse_choices(channels)
    recording = to_recording(array_columns(array, name), choices, rate_hz)
    is_float = all(channel.stored[:1].dtype.kind == "f" for channel in recording.channels)
    return _completed(replace(recording, unitless_is_si=is_float), rate_hz, choices, scale)


def read_file(
    path: Path, row: Row | None, rate_hz: float | None, channels: ChannelList, scale: float | None
) -> Recording:
    listed_hz = row.rate_hz() if row else None
    # Some sheets count the channels in this column.
    if channels is None and row and not row.text("channels").isdigit():
        channels = row.text("channels") or None
    _check_arguments(str(path), rate_hz, scale)
    choices = parse_choices(channels)
    recording = replace(_open(path, choices, rate_hz or listed_hz), path=path)
    if recording.full_scale_counts and (rate_hz or listed_hz):
        # An audio header holds only whole rates up to a limit, so it may be a stand-in.
        header_hz = recording.rate_hz
        recording = replace(recording, timing=Timing(float(rate_hz or listed_hz or 0)))
        if rate_hz and not math.isclose(rate_hz, header_hz, rel_tol=0.02):
            recording = _noted(
                recording, f"read at {rate_hz:g} Hz as asked; its header says {header_hz:g} Hz"
            )
    if row:
        recording = _with_row(recording, row)
    recording = _completed(recording, rate_hz or listed_hz, choices, scale)
    for note in recording.notes:
        _log.warning("%s: %s", recording.name, note)
    return recording


def _open(path: Path, choices: Sequence[Choice], rate_hz: float | None) -> Recording:
    suffix = path.suffix.lower()
    if not path.is_file():
        cause = "it is a folder" if path.is_dir() else "there is no such file"
        raise InputError(f"{path}: {cause}. Give the path of a recording.")
    if suffix in UNREADABLE:
        raise InputError(f"{path}: {suffix} files cannot be read. Export it as CSV, WAV, MAT or COMTRADE.")
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty. Copy or export it again.")
    reader = READERS[".cfg"] if suffix == ".dat" and partner(path, ".cfg") else READERS.get(suffix, _TABLE)
    if reader != READERS[".wav"]:
        check_size(str(path), file_bytes=path.stat().st_size)
    read_format = pkgutil.resolve_name(f"edgefault.data.formats.{reader}")
    try:
        content = read_format(path)
    except InputError:
        raise
    except Exception as error:  # The format libraries raise every kind of error on a damaged file.
        cause = " ".join(str(error).split())[:150] or type(error).__name__
        raise InputError(
            f"{path}: it is damaged or cannot be read ({cause}). Copy or export it again."
        ) from error
    return to_recording(content, choices, rate_hz) if isinstance(content, Columns) else content


def _noted(recording: Recording, note: str) -> Recording:
    return replace(recording, notes=(*recording.notes, note))


def _check_arguments(name: str, rate_hz: float | None, scale: float | None) -> None:
    if rate_hz is not None and not 0 < rate_hz < math.inf:
        raise InputError(f"{name}: --rate must be a number of hertz above zero, not {rate_hz}.")
    if scale is not None and not 0 < abs(scale) < math.inf:
        raise InputError(f"{name}: --scale must be a number of amperes other than zero, not {scale}.")


def _with_row(recording: Recording, row: Row) -> Recording:
    counts = recording.full_scale_counts or 1
    amps, volts = row.nonzero("amps_per_count"), row.nonzero("volts_per_count")
    return replace(
        recording,
        mains_hz=row.positive("mains_hz") or recording.mains_hz,
        start_time=row.time() or recording.start_time,
        station=row.text("station") or recording.station,
        amps_per_unit=amps and amps * counts,
        volts_per_unit=volts and volts * counts,
    )


def _completed(
    recording: Recording, rate_hz: float | None, choices: Sequence[Choice], scale: float | None
) -> Recording:
    if rate_hz and not math.isclose(rate_hz, recording.rate_hz, rel_tol=0.02):
        raise InputError(
            f"{recording.name}: it is sampled at {recording.rate_hz:g} Hz, but --rate or labels.csv says "
            f"{rate_hz:g} Hz. Correct that rate, or leave it out."
        )
    if choices:
        recording = replace(recording, channels=assign_roles(recording.channels, choices, recording.name))
    if scale is None:
        return recording
    for channel in recording.channels:
        unit = parse_unit(channel.unit)
        if channel.role in CURRENTS and unit and unit.base == "A" and unit.factor != scale:
            recording = _noted(recording, f"it says {channel.unit}; read as {scale:g} A per unit, as asked")
            break
    return replace(recording, amps_per_unit=float(scale))
