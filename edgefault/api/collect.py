"""One event's records from several terminal units, and a multi-meter model's answer on them."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from edgefault.api.model import Model
from edgefault.data import write_comtrade
from edgefault.device.line import Line
from edgefault.device.terminal import Terminal, parse_time
from edgefault.device.unit import Unit
from edgefault.errors import InputError, ToolError
from edgefault.progress import say

_SEQUENCE_GAP_S = 30  # faults this close are one reclosing sequence, and only its first has healthy cycles
_DRIFT = 100e-6  # between two crystals
_HARMLESS_DRIFT_S = 0.015  # a unit matches a trigger within two cycles, and they fire up to 1.25 apart
_NEARBY_S = 5  # more than a unit's history
_POLL_S = 0.2
_POLLED_EVENTS = 4  # reading the whole log would use up the other units' history on a slow line


@dataclass
class _Source:
    name: str
    port: str
    line: Line
    meter: str | None = None
    events: list[dict[str, Any]] = field(default_factory=list)
    problem: str = ""
    triggered: bool | None = None

    @classmethod
    def of(cls, name: str, line: Line) -> "_Source":
        found = re.fullmatch(r"(.+)@(\d{1,9})", name)
        return (
            cls(name, found[1], replace(line, modbus_address=int(found[2])))
            if found
            else cls(name, name, line)
        )

    @contextmanager
    def connected(self) -> Iterator[Terminal]:
        """For one visit, since units on one bus share a port."""
        with Unit(self.port, self.line) as unit:
            yield Terminal(unit)


@contextmanager
def _noting_failure(source: _Source) -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        source.problem = str(error).removeprefix(f"{source.port}: ")


def collect(
    model: Model,
    units: Sequence[str],
    folder: str | os.PathLike[str] = "events",
    *,
    at: str | datetime | None = None,
    wait: bool = False,
    line: Line | None = None,
) -> dict[str, Any]:
    """Locate the newest fault, the one `at` a time, or with `wait` the next. A unit is PORT or PORT@ADDRESS.

    The records go in a folder named for the time. Those that an earlier call left there count too.
    """
    if model.task != "locate":
        raise InputError(f"collect takes a locate model, such as locate-5, and this is a {model.task} model.")
    if at and wait:
        raise InputError("Give either a time or --wait.")
    moment = parse_time(at) if at else None
    meters = model.identity["meters"]
    sources = [_Source.of(name, line or Line()) for name in units]
    _survey(sources, meters)
    moment = moment or (_await_fault(sources) if wait else _newest_fault(sources))
    for source in _usable(sources):  # all first: a unit that did not trigger soon forgets
        with _noting_failure(source), source.connected() as terminal:
            terminal.ask_to_keep(moment)

    folder = Path(folder, f"{moment:%Y-%m-%dT%H-%M-%S.%f}")
    plain_names = [re.sub(r"\W", "_", meter) for meter in meters]
    paths = {meter: folder / f"{n + 1}-bus-{plain_names[n]}.cfg" for n, meter in enumerate(meters)}
    for source in _usable(sources):
        with _noting_failure(source), source.connected() as terminal:
            _fetch(source, terminal, moment, paths[source.meter], _oldest_clock_s(sources, moment))
    records = {meter: path for meter, path in paths.items() if path.exists()}
    if not records:
        raise ToolError(f"no unit has a record of {moment.isoformat()}. {_problems(sources)}")
    return {
        **model.predict(records),
        "file": str(folder),
        "time": moment.isoformat(timespec="microseconds"),
        "records": {meter: str(path) for meter, path in records.items()},
        "missing": [meter for meter in meters if meter not in records],
        "units": [
            {"unit": s.name, "meter": s.meter, "triggered": s.triggered, "problem": s.problem or None}
            for s in sources
        ],
    }


def _usable(sources: list[_Source]) -> list[_Source]:
    return [source for source in sources if not source.problem]


def _problems(sources: list[_Source]) -> str:
    return " ".join(f"{source.name}: {source.problem}" for source in sources if source.problem)


def _survey(sources: list[_Source], meters: list[str]) -> None:
    by_meter: dict[str, _Source] = {}
    for source in sources:
        with _noting_failure(source), source.connected() as terminal:
            source.meter = terminal.site["meter"] or None
            if source.meter is None or source.meter not in meters:
                raise ToolError(f"it is at none of the meters {', '.join(meters)}. Deploy it with --meter.")
            if (other := by_meter.setdefault(source.meter, source)) is not source:
                raise InputError(
                    f"{other.name} and {source.name} both stand at bus {source.meter}. Give each unit once, "
                    "and deploy each with its own --meter."
                )
            source.events = terminal.events()


def _fault_times(events: list[dict[str, Any]]) -> list[datetime]:
    return [parse_time(event["time"]) for event in events if event["kind"] == "fault" and event["time"]]


def _newest_fault(sources: list[_Source]) -> datetime:
    times = sorted(moment for source in sources for moment in _fault_times(source.events))
    if not times:
        raise ToolError(
            f"no unit has logged a fault with its clock set. Give --at or --wait. {_problems(sources)}"
        )
    first = times.pop()
    while times and (first - times[-1]).total_seconds() < _SEQUENCE_GAP_S:
        first = times.pop()
    return first


def _await_fault(sources: list[_Source]) -> datetime:
    say("Waiting for a fault")
    while _usable(sources):
        for source in _usable(sources):
            with _noting_failure(source), source.connected() as terminal:
                known = {event["number"] for event in source.events}
                fresh = [event for event in terminal.events(_POLLED_EVENTS) if event["number"] not in known]
                source.events += fresh
                if times := _fault_times(fresh):
                    return min(times)
        time.sleep(_POLL_S)
    raise ToolError(f"no unit is left to wait for. {_problems(sources)}")


def _oldest_clock_s(sources: list[_Source], moment: datetime) -> int:
    """Of the unit that gave that time."""
    events = [event for source in sources for event in source.events if event["time"]]
    return max((e["clock_age_s"] for e in events if parse_time(e["time"]) == moment), default=0)


def _fetch(source: _Source, terminal: Terminal, moment: datetime, path: Path, other_clock_age_s: int) -> None:
    """A record of another moment could give a confident wrong section, so one in doubt is not taken."""
    event = terminal.keep(moment)
    if not event:
        raise ToolError(
            "it has no record of that moment. Keep the clocks set, and use --wait: a unit that did not "
            f"trigger remembers {terminal.site['history_ms'] / 1000:g} s."
        )
    if event["check"] != "none":
        raise ToolError(f"its check {event['check']} was failing. Read its status.")
    source.triggered = event["kind"] != "kept"
    drift_s = _DRIFT * max(event["clock_age_s"], other_clock_age_s)
    triggers = {*terminal.disturbances()}
    triggers |= {e["time"] for e in terminal.events() if e["kind"] in ("fault", "disturbance") and e["time"]}
    gaps_s = [(parse_time(other) - moment).total_seconds() for other in triggers - {event["time"]}]
    if source.triggered:
        rivals_s = [gap for gap in gaps_s if drift_s > _HARMLESS_DRIFT_S and abs(gap) < 4 * drift_s]
    else:
        rivals_s = [gap for gap in gaps_s if abs(gap) < _NEARBY_S + drift_s]
    if rivals_s:
        raise ToolError(
            f"it triggered {min(rivals_s, key=abs):+.3f} s from that moment, which may be the same event. "
            "Set the clocks more often."
        )
    record = terminal.record(event)
    if not record:
        raise ToolError("newer events pushed its record out.")
    write_comtrade(record.recording(), path)
