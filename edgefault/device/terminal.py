"""A running feeder terminal unit: its clock, its events by name, and its records."""

import json
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np

from edgefault.data import Recording
from edgefault.device import terminal_registers as registers
from edgefault.device.unit import Unit
from edgefault.errors import InputError, ToolError
from edgefault.reference.disturbance import CHANNELS
from edgefault.reference.locate.decision import CERTAIN, phase_names

_EPOCH = datetime(1970, 1, 1)
_YEARS = range(2000, 2106)
_KEEP_PATIENCE_S, _KEEP_POLL_S = 30, 0.05


def parse_time(time: str | datetime) -> datetime:
    """Local time, as a unit keeps it. A time with a zone is converted to this computer's."""
    try:
        moment = datetime.fromisoformat(time) if isinstance(time, str) else time
    except ValueError:
        raise InputError(f"{time!r} is not a time. Write it like 2026-07-14T15:04:05.120.") from None
    if moment.year not in _YEARS:
        raise InputError(f"{time}: a unit's clock runs from {_YEARS[0]} to {_YEARS[-1]}. Check the year.")
    return moment.astimezone().replace(tzinfo=None) if moment.tzinfo else moment


def time_words(moment: datetime) -> list[int]:
    seconds = (moment - _EPOCH) // timedelta(seconds=1)
    return [*divmod(seconds, 1 << 16), *divmod(moment.microsecond, 1 << 16)]


def _time_in(row: dict[str, Any]) -> str | None:
    moment = _EPOCH + timedelta(seconds=row["time_s"], microseconds=row["time_us"])
    return moment.isoformat(timespec="microseconds") if row["time_s"] else None


@dataclass(frozen=True)
class FaultRecord:
    event: dict[str, Any]
    samples: np.ndarray  # int16, of shape (frames, 6)
    frames_before: int
    identity: dict[str, Any]
    site: dict[str, Any]

    @property
    def trigger_s(self) -> float:
        return float(self.frames_before / self.identity["rate_hz"])

    def recording(self) -> Recording:
        """In primary volts and amperes. Its station is the unit's meter."""
        event, thousandths = (
            self.event,
            (self.site["full_scale_mv"], self.identity["models"][0]["full_scale_ma"]),
        )
        values = self.samples * np.repeat(thousandths, 3) / 1000 / 32768
        return Recording.from_arrays(
            dict(zip(CHANNELS, values.T, strict=True)),
            self.identity["rate_hz"],
            name=f"event-{event['number']}-{event['type'] if event['kind'] == 'fault' else event['kind']}",
            mains_hz=self.site["mains_hz"],
            start_time=event["time"] and parse_time(event["time"]) - timedelta(seconds=self.trigger_s),
            station=self.site["meter"],
        )

    def details(self) -> dict[str, Any]:
        models = self.identity["models"]
        return {"event": self.event, "site": self.site, "models": models, "trigger_s": self.trigger_s}


class Terminal:
    """Times are local, and are given back as ISO text; None means that the clock was not set."""

    def __init__(self, unit: Unit) -> None:
        if not unit.is_terminal:
            raise InputError(
                f"{unit.port}: it is a {unit.identity['app']}, not a terminal unit. Check the port."
            )
        self.unit, self.port = unit, unit.port

    @cached_property
    def site(self) -> dict[str, Any]:
        return self.unit.read_block(registers.SITE)[0]

    @cached_property
    def names(self) -> dict[str, list[str]]:
        size = self.site["names_bytes"]
        words = self.unit.read(registers.NAMES.address, (size + 1) // 2)
        return dict(json.loads(np.array(words, ">u2").tobytes()[:size]))

    def status(self) -> dict[str, Any]:
        (clock,), (indicator,) = map(self.unit.read_block, (registers.CLOCK, registers.INDICATOR))
        return {
            **self.unit.status(),
            "site": self.site,
            "time": _time_in(clock),
            "clock_age_s": clock["clock_age_s"],
            "indicator": bool(indicator["lit"]),
        }

    def set_clock(self, moment: str | datetime | None = None) -> None:
        """By default, to this computer's local time."""
        self.unit.write(registers.CLOCK.address, time_words(parse_time(moment or datetime.now())))

    def clear_indicator(self) -> None:
        self.unit.write(registers.INDICATOR.address, [0])

    def events(self, most: int | None = None) -> list[dict[str, Any]]:
        """Newest first."""
        return [self._by_name(event) for event in self.unit.events(most)]

    def disturbances(self) -> list[str]:
        """The times of the latest triggers that were not faults."""
        rows = self.unit.read_block(registers.DISTURBANCES, registers.DISTURBANCES.copies)
        return [moment for moment in map(_time_in, rows) if moment]

    def ask_to_keep(self, moment: str | datetime) -> None:
        self.unit.write(registers.KEEP.address, time_words(parse_time(moment)))

    def keep(self, moment: str | datetime) -> dict[str, Any] | None:
        """Have the unit log its record of that moment. Returns the event, or None if it has none."""
        self.ask_to_keep(moment)
        deadline = time.monotonic() + _KEEP_PATIENCE_S
        while (kept := self.unit.read_block(registers.KEEP)[0])["result"] == "waiting":
            if time.monotonic() > deadline:
                raise ToolError(f"{self.port}: it is not taking in samples. Check its status.")
            time.sleep(_KEEP_POLL_S)
        if _time_in(kept) != parse_time(moment).isoformat(timespec="microseconds"):
            raise ToolError(f"{self.port}: the unit restarted, or another master is using it. Try again.")
        return next((event for event in self.events() if event["number"] == kept["event"]), None)

    def record(self, event: dict[str, Any]) -> FaultRecord | None:
        """The waveform around one of `events()`, if the unit still holds it."""
        found = self.unit.waveform(event["number"])
        if not found:
            return None
        return FaultRecord(event, found.samples, found.held["frames_before"], self.unit.identity, self.site)

    def _by_name(self, event: dict[str, Any]) -> dict[str, Any]:
        was_analysed = event["kind"] in ("fault", "disturbance")
        named = {
            "time": _time_in(event),
            "type": event["type"] if was_analysed else None,
            "phases": phase_names(event["phases"]),
            "confidence": event["confidence"] / CERTAIN if was_analysed else None,
        }
        for name in ("section", "cause"):
            named[name] = self.names[f"{name}s"][event[name] - 1] if event[name] else None
            named[f"{name}_confidence"] = event[f"{name}_confidence"] / CERTAIN if event[name] else None
        named |= {name: event[name].hex() for name in ("locate_decision", "cause_decision")}
        return {name: value for name, value in (event | named).items() if name not in ("time_s", "time_us")}
