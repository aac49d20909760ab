"""COMTRADE (IEEE C37.111) of 1991, 1999 and 2013.

The `comtrade` library parses the configuration, once it is put in the form that the library expects. Dates
and samples are read here: it misreads two-digit years and samples numbered from 0, pads a short file with
zeros, and allocates whatever the header claims.
"""

import io
import math
import re
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from edgefault.data.channel import Channel
from edgefault.data.formats.comtrade_library import Cfg
from edgefault.data.formats.comtrade_writer import FORMS, NO_TIME, row_type
from edgefault.data.limits import check_size
from edgefault.data.partners import partner
from edgefault.data.recording import Recording
from edgefault.data.roles import infer_roles
from edgefault.data.text import decode
from edgefault.data.timing import WAVEFORM_RATE_HZ, Timing, timing_of, uneven_timing
from edgefault.errors import InputError

_MAX_CFG_BYTES = 1 << 22
_SECTION = re.compile(
    rb"(?i)(?<![^\r\n])(?:\xef\xbb\xbf)?-+ *file type:? *(CFG|INF|HDR|DAT)\b[^\r\n]*(?:\r\n|\r|\n)"
)
_NO_STAMP = 0xFFFFFFFF


class _Header(NamedTuple):
    cfg: Any
    form: str
    is_1991: bool
    start_time: datetime | None
    stamp_s: float


def read_comtrade(path: Path) -> Recording:
    name = str(path)
    cfg_bytes, dat_path, dat_offset = _parts(path)
    header = _parse_cfg(decode(cfg_bytes.rstrip(b"\x1a"), name)[0], name)
    cfg = header.cfg
    claimed = cfg.sample_rates[-1][1]
    check_size(name, file_bytes=dat_path.stat().st_size)
    with dat_path.open("rb") as file:
        file.seek(dat_offset)
        if header.form == "ASCII":
            numbers, stamps, stored = _ascii_rows(file, cfg, name)
        else:
            numbers, stamps, stored = _binary_rows(file, header, dat_path.stat().st_size - dat_offset, name)
    notes = []
    if len(stored) == 0:
        raise InputError(f"{name}: its data holds no whole sample. Fetch the record from the device again.")
    if len(stored) < claimed or len(stored) > claimed + 2 > 2:
        notes.append(
            f"its data holds {len(stored):,} samples and its header says {claimed:,}; the fewer are read"
        )
    count = min(len(stored), claimed) if claimed > 0 else len(stored)
    timing = _timing(header, numbers[:count], stamps[:count], name)
    if timing.times_s is not None and len(kept := timing.times_s[timing.waveform]) < count:
        notes.append(
            f"only {kept[0]:g} to {kept[-1]:g} s is waveform: "
            f"the rate then drops under {WAVEFORM_RATE_HZ:g} Hz"
        )
    channels = [
        Channel(
            line.name or f"channel {index + 1}",
            stored[:count, index],
            line.uu,
            line.ph,
            line.a,
            line.b,
            _missing_code(header, line),
            _primary_ratio(line),
        )
        for index, line in enumerate(cfg.analog_channels)
    ]
    mains_hz = cfg.frequency if 0 < cfg.frequency < math.inf else None
    return Recording(
        name, infer_roles(channels), timing, header.start_time, mains_hz, cfg.station_name, notes=tuple(notes)
    )


def _missing_code(header: _Header, line: Any) -> float | None:
    if header.form == "FLOAT32":
        return float(np.finfo(np.float32).min)
    # In 1991 a missing sample was an empty field, and 99999 a value; so it is in a wider range.
    if header.form == "ASCII" and (header.is_1991 or line.cmax > 99999):
        return None
    return FORMS[header.form][1]


def _primary_ratio(line: Any) -> float:
    if line.pors.upper() != "S":
        return 1.0
    return line.primary / line.secondary if line.secondary > 0 else 0.0


def _parts(path: Path) -> tuple[bytes, Path, int]:
    """The configuration, and the file and offset at which the samples start."""
    suffix = path.suffix.lower()
    cfg_path = (partner(path, ".cfg") if suffix == ".dat" else None) or path
    with cfg_path.open("rb") as file:
        head = file.read(_MAX_CFG_BYTES)
    if suffix != ".cff":
        dat_path = path if suffix == ".dat" else partner(path, ".dat")
        if dat_path is None:
            raise InputError(f"{path}: its samples are missing. Put {path.stem}.dat beside it.")
        return head, dat_path, 0
    cfg = None
    previous = None
    for mark in _SECTION.finditer(head):
        if previous and previous[1].upper() == b"CFG":
            cfg = head[previous.end() : mark.start()]
        if mark[1].upper() == b"DAT" and cfg:
            return cfg, path, mark.end()
        previous = mark
    raise InputError(f"{path}: it lacks a CFG or a DAT section. Fetch the record from the device again.")


def _parse_cfg(text: str, name: str) -> _Header:
    lines = [line.strip() for line in re.split(r"\r*\n|\r", text.replace("\x1a", "").strip("\r\n\0"))]
    counts = (
        re.fullmatch(r"(?i)\d+\s*,\s*(\d+)\s*A\s*(?:,\s*(\d+)\s*D)?[\s,]*", lines[1])
        if len(lines) > 1
        else None
    )
    if not counts:
        raise InputError(
            f"{name}: it is not a COMTRADE configuration: line 2 should count the channels, as in 8,6A,2D."
        )
    analogue, status = int(counts[1]), int(counts[2] or 0)
    if analogue == 0:
        raise InputError(
            f"{name}: it has status channels only. Set the device to record currents and voltages."
        )
    check_size(name, channels=analogue + status)
    form_line = next((i for i in range(len(lines) - 1, 1, -1) if lines[i].strip(" ,").upper() in FORMS), 0)
    tail = lines[2 + analogue + status : form_line]
    if len(tail) < 4 or "," in tail[0].rstrip(",") or not tail[1].rstrip(",").isdigit():
        raise InputError(
            f"{name}: the configuration is cut short, or does not hold the {analogue} analogue and {status} "
            "status channels that it claims. Fetch the record from the device again."
        )
    rates = [",".join(line.split(",")[:2]) for line in tail[2:-2] if line]
    if len(rates) != max(int(tail[1].rstrip(",")), 1) and (rates or int(tail[1].rstrip(","))):
        raise InputError(
            f"{name}: it claims {tail[1]} sample rates but lists {len(rates)}. Correct the configuration."
        )
    first = [field.strip() for field in lines[0].split(",")]
    year = first[-1] if len(first) > 1 and re.fullmatch(r"(199|20[0-3])\d", first[-1]) else ""
    # A 1991 device's number can look like a year, but its channels have no transformer ratios.
    is_1991 = year in ("", "1991") or (len(first) == 2 and lines[2].count(",") < 12)
    after = [line for line in lines[form_line + 1 :] if line]
    cfg = Cfg(ignore_warnings=True)
    try:
        cfg.read(
            "\n".join(
                [
                    f"{first[0]},,1999",
                    f"{analogue + status},{analogue}A,{status}D",
                    *(_analogue_line(line) for line in lines[2 : 2 + analogue]),
                    *["0"] * status,
                    tail[0].rstrip(","),
                    str(len(rates) or 1),
                    *(rates or ["0,0"]),
                    *["", ""],
                    lines[form_line].strip(" ,").upper(),
                    after[0].rstrip(",") if after and re.match(r"[-+.\d]", after[0]) else "1",
                ]
            )
        )
    except ValueError as error:
        raise InputError(f"{name}: the configuration has a bad field ({error}). Correct it.") from error
    nanoseconds = any(re.search(r"\.\d{7}", line) for line in tail[-2:])
    stamp_s = (cfg.timemult or 1) * (1e-9 if nanoseconds else 1e-6)
    return _Header(cfg, cfg.ft, is_1991, _start_time(tail[-2], is_1991), stamp_s)


def _analogue_line(line: str) -> str:
    fields = [field.strip() for field in line.rstrip(", ").split(",")]
    # A comma in a channel's name pushes the other fields along.
    if len(fields) > 13 and fields[-1].upper() in ("P", "S") and fields[-9].isalpha():
        fields[1:-11] = [" ".join(fields[1:-11])]
    if len(fields) < 7 or not math.isfinite(float(fields[5]) + float(fields[6] or 0)):
        raise ValueError(f"no gain and offset in {line[:60]!r}")
    if len(fields) > 13 or (len(fields) == 13 and fields[12][:1].isdigit()):
        raise ValueError(f"too many fields, perhaps from decimal commas, in {line[:60]!r}")
    return ",".join(["0", *fields[1:5], *(field or "0" for field in fields[5:])])


def _start_time(line: str, month_first: bool) -> datetime | None:
    """None for a date that is blanked or cannot be."""
    found = re.match(r"(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)\s*,\s*(\d\d?):(\d\d?):(\d\d?)(?:\.(\d+))?", line)
    if not found:
        return None
    day, month, year, hour, minute, second = map(int, found.groups()[:6])
    if month_first:
        day, month = month, day
    if month > 12:
        day, month = month, day
    if len(found[3]) == 2:
        year += 2000 if year < 70 else 1900
    microsecond, nanosecond = divmod(int((found[7] or "").ljust(9, "0")[:9]), 1000)
    try:
        time = datetime(year, month, day, hour, minute, second, microsecond)
        if time <= NO_TIME:
            return None
        if not nanosecond:
            return time
        import pandas as pd

        return pd.Timestamp(time) + pd.Timedelta(nanosecond, "ns")
    except (ValueError, OverflowError):
        return None


def _binary_rows(file: BinaryIO, header: _Header, held_bytes: int, name: str) -> tuple[np.ndarray, ...]:
    cfg = header.cfg
    row = row_type(header.form, cfg.analog_count, cfg.status_count)
    rows = np.fromfile(file, row, held_bytes // row.itemsize)
    # Devices pad the file to a block with 0x1A.
    end = len(rows)
    while end and rows["number"][end - 1] == 0x1A1A1A1A:
        end -= 1
    rows = rows[:end]
    # With the wrong row length, the sample numbers are other bytes.
    steps = np.diff(rows["number"][: min(cfg.sample_rates[-1][1] or 1000, 1000)].astype(np.int64))
    fits = held_bytes == cfg.sample_rates[-1][1] * row.itemsize
    if len(steps) and np.mean(steps == 1) < 0.5 and not (fits and np.mean(steps == steps[0]) > 0.9):
        raise InputError(
            f"{name}: its data is not {header.form} rows of {cfg.analog_count} analogue and "
            f"{cfg.status_count} status channels. Check that the .cfg and the .dat are of one record."
        )
    return rows["number"], rows["stamp"], rows["analogue"]


def _ascii_rows(file: BinaryIO, cfg: Any, name: str) -> tuple[np.ndarray, ...]:
    import pandas as pd

    content = file.read().rstrip(b"\x1a\0 \t")
    width = 2 + cfg.analog_count + cfg.status_count
    body = content.rstrip(b"\x1a\0 \t\r\n")
    last = max(body.rfind(b"\n"), body.rfind(b"\r")) + 1
    rows_held = max(body.count(b"\n"), body.count(b"\r")) + 1
    # A file cut short may end in the middle of a row, or of a number.
    if body[last:].count(b",") < width - 1 or (body == content and rows_held < cfg.sample_rates[-1][1]):
        body = body[:last]
    mismatch = InputError(
        f"{name}: its data is not ASCII rows of {cfg.analog_count} analogue and {cfg.status_count} "
        "status channels. Check that the .cfg and the .dat are of one record, and undamaged."
    )
    first = re.match(rb"\s*([^\r\n]*)", body)
    fields = first[1].split(b",") if first else []
    if len(fields) < width or any(field.strip() for field in fields[width:]):
        raise mismatch
    # Two rows run together, or one that has lost a field, would shift values into other channels.
    try:
        used = range(2 + cfg.analog_count)
        frame = pd.read_csv(
            io.BytesIO(body), header=None, usecols=used, dtype=np.float64, skipinitialspace=True
        )
    except ValueError as error:
        raise mismatch from error
    if not len(frame) * (width - 1) <= body.count(b",") <= len(frame) * (len(fields) - 1):
        raise mismatch
    table = frame.to_numpy()
    return table[:, 0], table[:, 1], table[:, 2:]


def _timing(header: _Header, numbers: np.ndarray, stamps: np.ndarray, name: str) -> Timing:
    rates_hz, ends = np.array(header.cfg.sample_rates, dtype=np.float64).T
    count = len(numbers)
    if not rates_hz.any():
        if not (stamps < _NO_STAMP).all():
            raise InputError(
                f"{name}: it has neither a sample rate nor time stamps. Put the rate in its .cfg."
            )
        ticks = stamps.astype(np.float64)
        return timing_of(np.unwrap(ticks, period=2.0**32) * header.stamp_s, name)
    if not ((rates_hz > 1e-6) & (rates_hz < 1e13)).all() or (np.diff(ends) < 0).any() or ends[0] < 0:
        raise InputError(
            f"{name}: its table of sample rates is out of order or has a bad rate. Correct the .cfg."
        )
    # Rows lost from the middle show as a jump in both the sample numbers and the stamps.
    lost = float(numbers[-1]) - float(numbers[0]) > count - 1
    if len(set(rates_hz)) == 1 and not lost:
        return Timing(float(rates_hz[0]))
    # A sample lasts for its own segment's period, as recorders' stamps show.
    steps_s = 1 / rates_hz[np.minimum(np.searchsorted(ends, np.arange(1, count)), len(ends) - 1)]
    if lost:
        jumps = np.diff(numbers.astype(np.float64))
        steps_s *= np.where((jumps > 1) & (np.mean(jumps == 1) > 0.5), jumps, 1)
    if count == 1 or (steps_s == steps_s[0]).all():
        return Timing(float(rates_hz[0]))
    return uneven_timing(np.r_[0, np.cumsum(steps_s)])
