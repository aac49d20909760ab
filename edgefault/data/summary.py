"""What a recording holds, for programs and for people."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from edgefault.data.channel import Channel
from edgefault.data.recording import Recording
from edgefault.data.roles import candidates


def describe(recording: Recording) -> dict[str, Any]:
    line_current = candidates(recording.channels, "current")

    def value(channel: Channel, sample: int) -> float | None:
        number = float(channel.values(sample, sample + 1)[0])
        return number if math.isfinite(number) else None

    def described(channel: Channel) -> dict[str, Any]:
        role = channel.role if channel.role and len(channel.role) == 2 else None
        role = role or ("current" if line_current == [channel] else channel.role)
        return {
            "name": channel.name,
            "unit": channel.unit,
            "first": value(channel, 0),
            "last": value(channel, recording.samples - 1),
            "role": role,
            "scale": recording.si_per_unit(channel, role) if role else None,
        }

    start = recording.start_time
    return {
        "file": recording.name,
        "samples": recording.samples,
        "rate_hz": recording.rate_hz,
        "evenly_spaced": recording.timing.times_s is None,
        "duration_s": recording.duration_s,
        "start_time": start
        and start.isoformat(timespec="auto" if getattr(start, "nanosecond", 0) else "microseconds"),
        "mains_hz": recording.mains_hz,
        "station": recording.station or None,
        "channels": [described(channel) for channel in recording.channels],
        "notes": list(recording.notes),
    }


def headline(recording: Recording) -> str:
    uneven = "" if recording.timing.times_s is None else ", unevenly spaced"
    parts = [
        f"{recording.samples:,} samples at {recording.rate_hz:,.12g} Hz{uneven}",
        f"{recording.duration_s:.6g} s",
        recording.mains_hz and f"{recording.mains_hz:g} Hz mains",
        recording.start_time and f"from {recording.start_time}",
        recording.station and f"station {recording.station}",
    ]
    return "; ".join(str(part) for part in parts if part)


def table(channels: Sequence[Mapping[str, Any]]) -> str:
    def number(value: float | None, absent: str) -> str:
        return absent if value is None else f"{value:.6g}"

    rows = [["#", "name", "unit", "role", "first", "last", "A or V per unit"]]
    for position, c in enumerate(channels, 1):
        ends = [number(c["first"], "missing"), number(c["last"], "missing")]
        scale = number(c["scale"], "unknown" if c["role"] else "")
        rows.append([str(position), c["name"], c["unit"], c["role"] or "", *ends, scale])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
