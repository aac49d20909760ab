"""What tables, arrays and TDMS files share: columns, one of which may be time, and settings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from edgefault.data.channel import Channel
from edgefault.data.limits import check_size
from edgefault.data.recording import Recording
from edgefault.data.roles import Choice, infer_roles, is_positional, locate
from edgefault.data.timing import WAVEFORM_RATE_HZ, Timing, timing_of
from edgefault.data.units import parse_quantity, parse_unit, split_heading
from edgefault.errors import InputError

_SETTINGS = {
    "rate": r"(sampl(e|ing))?rate|sampl(e|ing)freq(uency)?|fs|sr|abtastrate",
    "interval": r"(sampl(e|ing)|time|t)(interval|period|step)|(wf|x|time)?increment|[xt]inc|dt|ts|delta[xt]"
    r"|hresolution|interval|sampling",
    "units": r"(vertical|y|v)?units?(label|string)?|unitsymbol",
    "time_unit": r"(horizontal|x|h|time)units?",
    "names": r"source|waveformsource|tracename|channels?|(channel|column)_?names?|columns|names",
    "mode": r"mode",
    "mains": r"mains|(mains|line|nominal)frequency",
}
_TIME_NAME = re.compile(
    r"(?i)^(t|x|x[-_ ]?(axis|value|data)|sec(ond)?s?)$"
    r"|time|zeit|^temps|tiempo|^tempo|czas|tijd|时间|時間|время"
)
_INDEX_NAME = re.compile(
    r"(?i)|x|n|#|no\.?|nr\.?|id|idx|index|row|seq|sequence|unnamed.*"
    r"|(sample|point)s?[ _]?(no\.?|number|index|#)?"
)


def setting_key(text: str) -> tuple[str, str] | None:
    """The setting that a key such as `Sample Interval` or `rate_hz` names, and the unit in the key."""
    key, unit = split_heading(text.strip(" #%:=\t"))
    for spelling, its_unit in ((text, ""), (key, unit)):
        letters = re.sub(r"[\W_]", "", spelling.lower())
        for setting, pattern in _SETTINGS.items():
            if re.fullmatch(pattern, letters):
                return setting, its_unit
    return None


@dataclass
class Columns:
    name: str
    channels: list[Channel]  # a channel with no heading has an empty name
    settings: dict[str, list[str]] = field(default_factory=dict)
    start_time: datetime | None = None
    notes: list[str] = field(default_factory=list)

    def note_setting(self, key: str, values: Sequence[str]) -> None:
        if found := setting_key(key):
            setting, unit = found
            self.settings.setdefault(setting, []).extend(
                value + unit if value[-1:].isdigit() else value for value in values
            )

    def number(self, setting: str) -> float | None:
        """A setting's value in seconds or hertz."""
        for text in self.settings.get(setting, []):
            if (quantity := parse_quantity(text)) and 0 < quantity[0] < np.inf:
                value, unit = quantity
                if unit is None and setting == "interval":
                    unit = parse_unit(self.settings.get("time_unit", [""])[0])
                    return value * unit.factor if unit else value
                # `Sampling rate: 10 us` and `Sampling: 100 kHz` are both written.
                return 1 / value if unit and (unit.base == "s") != (setting == "interval") else value
        return None

    @property
    def stated_rate_hz(self) -> float | None:
        interval_s = self.number("interval")
        return float(f"{1 / interval_s:.12g}") if interval_s else self.number("rate")


def headed_channels(headings: Sequence[str], arrays: Sequence[np.ndarray]) -> list[Channel]:
    """Channels from headings that may hold their units."""
    lowered = {heading.lower() for heading in headings}
    channels = []
    for heading, values in zip(headings, arrays, strict=True):
        name, unit = split_heading(heading)
        # Beside `current_b`, the end of `current_a` is a phase.
        if unit.lower() == "a" and heading[:-1].lower() + "b" in lowered:
            name, unit = heading, ""
        channels.append(Channel(name, values, unit))
    return channels


def _counts_up(channel: Channel) -> bool:
    values = np.nan_to_num(channel.values(0, 1000), posinf=0, neginf=0)
    steps = np.diff(values)
    return bool(len(steps) > 0 and values[0] % 1 == 0 and np.mean(steps == 1) >= 0.9)


def _is_time(channel: Channel) -> bool:
    unit = parse_unit(channel.unit)
    return unit.base == "s" if unit else bool(_TIME_NAME.search(channel.name))


def _is_ramp(channel: Channel) -> bool:
    """Whether a column rises as only time does, judged at a hundred places along it."""
    values = np.asarray(channel.stored[:: max(len(channel.stored) // 100, 1)], dtype=np.float64)
    if len(values) < 2 or not np.isfinite(values).all() or values[-1] <= values[0]:
        return False
    off_line = abs(values - np.linspace(values[0], values[-1], len(values))).max()
    always_rises = len(values) >= 20 and (np.diff(values) > 0).all()
    return bool(always_rises or off_line < 0.01 * (values[-1] - values[0]))


def _find_axes(
    columns: Columns, choices: Sequence[Choice]
) -> tuple[Channel | None, Channel | None, list[Channel]]:
    """The time column, the column of sample numbers, and the rest."""
    rest = list(columns.channels)
    chosen = next((choice for choice in choices if choice.role == "time"), None)
    if chosen and (chosen.channel or is_positional(choices, len(rest))):
        time = rest.pop(
            locate(rest, chosen.channel, columns.name) if chosen.channel else choices.index(chosen)
        )
        return replace(time, unit=chosen.unit or time.unit), None, rest
    if is_positional(choices, len(rest)) and not any(_is_time(channel) for channel in rest):
        return None, None, rest
    index = None
    if (
        len(rest) > 1
        and _INDEX_NAME.fullmatch(rest[0].name)
        and not parse_unit(rest[0].unit)
        and _counts_up(rest[0])
    ):
        index = rest.pop(0)
    times = [channel for channel in rest if _is_time(channel)]
    # A lone `x` is the data, and so is an `x` or a `runtime` that goes up and down.
    times = [
        c for c in times if parse_unit(c.unit) or c.name.lower() in ("t", "time", "x_value") or _is_ramp(c)
    ]
    unknown = len(rest) > 1 and not parse_unit(rest[0].unit) and not infer_roles(rest[:1])[0].role
    if not times and unknown and _is_ramp(rest[0]):
        times = rest[:1]
    if not times:
        return None, index, rest
    time = next((channel for channel in times if parse_unit(channel.unit)), times[0])
    # Some instruments repeat the time column for every channel.
    rest = [
        c for c in rest
        if c not in times and not (np.array_equal(c.stored[:64], time.stored[:64]) and len(c.stored) >= 8)
    ]  # fmt: skip
    return replace(time, unit=chosen.unit) if chosen and chosen.unit else time, index, rest


def _timing(columns: Columns, time: Channel | None, index: Channel | None, rate_hz: float | None) -> Timing:
    name = columns.name
    known_hz = columns.stated_rate_hz or (rate_hz and float(rate_hz))
    if time is None:
        if known_hz is None:
            raise InputError(f"{name}: it has no time column and states no sample rate. Give --rate HZ.")
        if index is None:
            return Timing(known_hz)
        timing = timing_of(index.values(), name)
        return Timing(known_hz) if timing.times_s is None else timing_of(index.values() / known_hz, name)
    unit = parse_unit(time.unit) or parse_unit(columns.settings.get("time_unit", [""])[0])
    times = np.asarray(time.stored[:], dtype=np.float64)
    timing = timing_of(times * unit.factor if unit and unit.factor != 1 else times, name)
    if unit:
        return timing
    if known_hz:
        ratio = timing.rate_hz / known_hz
        factor = 1000.0 ** round(np.log10(ratio) / 3)
        # With no unit the column may be in s, ms or us, or count samples; the rate tells which.
        if _counts_up(time) or abs(ratio / factor - 1) < 0.02:
            return Timing(known_hz) if timing.times_s is None else timing_of(times * ratio, name)
    if timing.rate_hz < WAVEFORM_RATE_HZ:
        raise InputError(
            f"{name}: its time column has no unit, and as seconds it gives only {timing.rate_hz:g} Hz. "
            "Head the column time_s, time_ms or time_us, or give --rate HZ."
        )
    return timing


def to_recording(columns: Columns, choices: Sequence[Choice], rate_hz: float | None) -> Recording:
    check_size(columns.name, channels=len(columns.channels))
    if not columns.channels or len(columns.channels[0].stored) == 0:
        raise InputError(f"{columns.name}: it holds no samples. Export the capture again.")
    time, index, channels = _find_axes(columns, choices)
    if not channels:
        raise InputError(
            f"{columns.name}: it holds time but no channel of numbers. Export it with the channels."
        )

    def per_channel(setting: str) -> list[str]:
        values = columns.settings.get(setting, [])
        # In its fast mode an oscilloscope writes ADC counts under the heading of volts or amperes.
        if setting == "units" and "Fast" in columns.settings.get("mode", []):
            return ["counts"] * len(channels)
        if (
            setting == "units"
            and len(values) == len(channels) + 1
            and _is_time(Channel("", np.empty(0), values[0]))
        ):
            return values[1:]
        return values if len(values) == len(channels) else [""] * len(channels)

    channels = [
        replace(c, name=c.name or name or f"column {number}", unit=c.unit or unit)
        for number, (c, name, unit) in enumerate(
            zip(channels, per_channel("names"), per_channel("units"), strict=True), 1
        )
    ]
    return Recording(
        columns.name,
        infer_roles(channels),
        _timing(columns, time, index, rate_hz),
        columns.start_time,
        columns.number("mains"),
        notes=tuple(columns.notes),
    )
