"""Writing COMTRADE (IEEE C37.111)."""

import io
import os
from datetime import datetime
from pathlib import Path

import numpy as np

from edgefault.data.channel import Channel
from edgefault.data.recording import Recording
from edgefault.data.roles import CURRENTS, ROLES, candidates
from edgefault.errors import InputError
from edgefault.files import replacing

# The format needs a date; this earliest one stands for none.
NO_TIME = datetime(1900, 1, 1)
# The type of a value and the code for a missing one.
FORMS = {
    "ASCII": ("<i4", 99999),
    "BINARY": ("<i2", -(2**15)),
    "BINARY32": ("<i4", -(2**31)),
    "FLOAT32": ("<f4", np.nan),
}


def row_type(form: str, analogue: int, status: int) -> np.dtype:
    return np.dtype(
        [
            ("number", "<u4"),
            ("stamp", "<u4"),
            ("analogue", FORMS[form][0], (analogue,)),
            ("status", "<u2", (-(-status // 16),)),
        ]
    )


def write_comtrade(recording: Recording, path: str | os.PathLike[str], *, form: str = "FLOAT32") -> Path:
    """Write a .cfg and its .dat, or one .cff. ASCII and BINARY are revision 1999, the others 2013."""
    path, form = Path(path), form.upper()
    if form not in FORMS:
        raise InputError(f"{path}: {form} is not a COMTRADE form. Choose from {', '.join(FORMS)}.")
    if path.suffix.lower() not in (".cfg", ".cff"):
        path = path.with_name(path.name + ".cfg")
    single = path.suffix.lower() == ".cff"
    times_s = recording.timing.times_s
    even = times_s is None
    times_us = 1e6 * (np.arange(recording.samples) / recording.rate_hz if times_s is None else times_s)
    # Stamps hold 32 bits; where they are all there is of time, they use nearly all of them.
    multiplier = max(10.0 ** np.ceil(np.log10(max(times_us[-1], 1) / 4e9)), 1 if even else 0)
    rows = np.zeros(recording.samples, row_type(form, len(recording.channels), 0))
    rows["number"] = np.arange(1, len(rows) + 1)
    rows["stamp"] = np.round(times_us / multiplier)
    modern = single or form.endswith("32")
    count = len(recording.channels)
    lines = [f"{_field(recording.station)},edgefault,{2013 if modern else 1999}", f"{count},{count}A,0D"]
    for index, channel in enumerate(recording.channels):
        rows["analogue"][:, index], line = _stored(recording, channel, form)
        lines.append(f"{index + 1},{line}")
    start = recording.start_time or NO_TIME
    lines += [
        f"{recording.mains_hz or 0:g}",
        "1" if even else "0",
        f"{float(recording.rate_hz) if even else 0!r},{len(rows)}",
    ]
    lines += [f"{start:%d/%m/%Y,%H:%M:%S.%f}"] * 2 + [form, f"{multiplier:.10f}".rstrip("0").rstrip(".")]
    lines += ["0,0", "F,0"] if modern else []
    cfg = "".join(line + "\r\n" for line in lines).encode()
    dat = _ascii(rows) if form == "ASCII" else rows.tobytes()
    with replacing(path) as scratch:
        if single:
            kind = form if form == "ASCII" else f"{form}: {len(dat)}"
            marks = [
                f"--- file type: {part} ---\r\n".encode() for part in ("CFG", "INF", "HDR", f"DAT {kind}")
            ]
            scratch.write_bytes(b"".join([marks[0], cfg, *marks[1:], dat]))
        else:
            scratch.write_bytes(cfg)
            with replacing(path.with_suffix(".DAT" if path.suffix.isupper() else ".dat")) as dat_scratch:
                dat_scratch.write_bytes(dat)
    return path


def _field(text: str) -> str:
    return " ".join(text.replace(",", " ").split())


def _ascii(rows: np.ndarray) -> bytes:
    text = io.BytesIO()
    np.savetxt(text, np.column_stack([rows["number"], rows["stamp"], rows["analogue"]]), "%d", ",", "\r\n")
    return text.getvalue()


def _stored(recording: Recording, channel: Channel, form: str) -> tuple[np.ndarray, str]:
    """A channel's stored values, and its line of the .cfg."""
    values, unit, ratio = channel.values(), channel.unit, channel.primary_ratio
    # A scale that the user gave has no place in the file but the values themselves.
    for role in (role for role in ROLES if channel in candidates(recording.channels, role)):
        given = recording.amps_per_unit if role in CURRENTS else recording.volts_per_unit
        factor = recording.si_per_unit(channel, role)
        if factor is not None and (given is not None or not unit):
            values, unit, ratio = values * factor, "A" if role in CURRENTS else "V", 1.0
            break
    present = np.isfinite(values)
    peak = float(abs(values[present]).max(initial=0)) or 1.0
    gain, limit = 1.0, peak
    if form != "FLOAT32":
        limit = abs(FORMS[form][1]) - 1
        gain = peak / limit
        values = np.round(values / gain)
    phase = channel.role[1].upper() if channel.role and len(channel.role) == 2 else channel.phase
    line = (
        f"{_field(channel.name)},{_field(phase)},,{_field(unit)},{gain!r},0,0,{-limit!r},{limit!r},"
        f"{float(ratio)!r},1,{'P' if ratio == 1 else 'S'}"
    )
    return np.where(present, values, FORMS[form][1]), line
