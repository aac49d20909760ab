from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgefault.cli.common import AsJson, given, show
from edgefault.errors import InputError

if TYPE_CHECKING:
    from edgefault.device.terminal import Terminal
    from edgefault.device.unit import Unit

Baud = Annotated[int | None, typer.Option(metavar="N", help="As deployed; default 115200.")]
SerialParity = Annotated[str | None, typer.Option(metavar="even|odd|none", help="As deployed; default even.")]


class Action(StrEnum):
    status = "status"
    events = "events"
    fetch = "fetch"
    set_clock = "set-clock"
    keep = "keep"
    clear_indicator = "clear-indicator"


def command(
    port: Annotated[
        str, typer.Argument(metavar="PORT", help="Like /dev/ttyUSB0, COM3 or socket://HOST:PORT.")
    ],
    action: Annotated[
        Action, typer.Argument(help="fetch saves the records. The last three are for a terminal unit.")
    ] = Action.status,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where fetch saves.")] = Path(
        "records"
    ),
    event: Annotated[int | None, typer.Option(metavar="N", help="Fetch only this event.")] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="The local time to keep, or to set; default now.")
    ] = None,
    modbus_address: Annotated[int | None, typer.Option(metavar="N", help="As deployed; default 1.")] = None,
    baud: Baud = None,
    serial_parity: SerialParity = None,
    as_json: AsJson = False,
) -> None:
    """Read a running unit over Modbus RTU."""
    from edgefault.device.line import Line
    from edgefault.device.records import fetch_records
    from edgefault.device.terminal import Terminal
    from edgefault.device.unit import Unit

    line = Line(**given(modbus_address=modbus_address, baud=baud, serial_parity=serial_parity))
    with Unit(port, line) as unit:
        device = Terminal(unit) if unit.is_terminal else unit
        if action == Action.events:
            events = device.events()
            show(events, as_json, "\n".join(map(_event_text, events)) or "No events.")
        elif action == Action.fetch:
            saved = fetch_records(device, output, event)
            lines = [f"{_event_text(row)}\n    {row['file'] or 'no waveform is held'}" for row in saved]
            show(saved, as_json, "\n".join(lines) or "No events.")
        elif action == Action.keep:
            kept = _keep(Terminal(unit), at)
            show(kept, as_json, _event_text(kept))
        else:
            if action == Action.set_clock:
                Terminal(unit).set_clock(at)
            elif action == Action.clear_indicator:
                Terminal(unit).clear_indicator()
            status = device.status()
            show({**unit.identity, **status}, as_json, status_text(unit, status))


def _keep(terminal: "Terminal", at: str | None) -> dict[str, Any]:
    moment = at or terminal.status()["time"]
    if moment and (event := terminal.keep(moment)):
        return event
    raise InputError(
        f"{terminal.port}: it has no record of that moment. Its clock must be set, and unless it triggered, "
        f"it remembers {terminal.site['history_ms'] / 1000:g} s."
    )


def status_text(unit: "Unit", status: dict[str, Any]) -> str:
    identity = unit.identity
    lines = [f"Firmware   {identity['app']} {identity['version']} on {identity['board']}"]
    lines += [
        f"Model      {model['task']} {model['hash']}, trained on {model['data']} data; "
        f"{model['mains_hz']} Hz mains, {model['rate_hz']} Hz, +/-{model['full_scale_ma'] / 1000:g} A"
        for model in identity["models"]
    ]
    lines += (_terminal_lines if unit.is_terminal else _breaker_lines)(identity, status)
    lines.append(f"Up         {status['uptime_s']} s since {status['boot']}; {status['events']} events")
    return "\n".join(lines)


def _terminal_lines(identity: dict[str, Any], status: dict[str, Any]) -> list[str]:
    site = status["site"]
    place = f"bus {site['meter']}" if site["meter"] else "no meter given"
    sections = f"names the sections of {site['feeder']}" if site["names_sections"] else "names no sections"
    clock = (
        f"{status['time']}, set {status['clock_age_s']} s ago" if status["time"] else "not set: use set-clock"
    )
    volts = ", ".join(str(status[f"v{phase}_v"]) for phase in "abc")
    return [
        f"Site       {place}, {site['line_v'] / 1000:g} kV at {site['mains_hz']} Hz; {sections}",
        f"State      {status['state']}" + (f": {status['check']}" if status["check"] != "none" else ""),
        f"Clock      {clock}",
        f"Voltages   {volts} V at {status['mains_millihz'] / 1000:.2f} Hz",
        f"Currents   {_currents_text(status)}",
        f"Indicator  {'LIT' if status['indicator'] else 'clear'}",
        f"Triggers   {status['triggers']}, of which {status['faults']} faults; the longest took "
        f"{1000 * status['worst_cycles'] / identity['cpu_hz']:.1f} ms",
        f"Log        {status['overwritten']} events overwritten",
    ]


def _currents_text(values: dict[str, Any]) -> str:
    return ", ".join(f"{values[f'i{phase}_ma'] / 1000:.1f}" for phase in "abc") + " A"


def _breaker_lines(identity: dict[str, Any], status: dict[str, Any]) -> list[str]:
    from edgefault.device.registers import CHOICES

    why = (
        f": {status['cause']}. {CHOICES['cause'].get(status['cause'], '')}"
        if status["cause"] != "none"
        else ""
    )
    found = "passed" if status["self_test"] == "none" else f"found {status['self_test']}"
    return [
        f"State      {status['state']}{why}",
        f"Current    {status['current_ma'] / 1000:.2f} A at {status['mains_millihz'] / 1000:.2f} Hz",
        f"Score      {status['score']}; vote {status['vote']} of {status['vote_full']}",
        f"Decision   {status['cycles']:,} cycles; at worst {status['worst_cycles']:,}, "
        f"or {1000 * status['worst_cycles'] / identity['cpu_hz']:.2f} ms",
        f"Self-test  {'running' if status['state'] == 'starting' else found}",
    ]


def _terminal_event_text(event: dict[str, Any]) -> str:
    parts = [event["kind"]]
    if event["kind"] == "fault":
        parts = [f"{event['type']} {event['phases']} ({event['confidence']:.0%})"]
        for name, without in (("section", event["verdict"]), ("cause", "uncertain")):
            sure = event[f"{name}_confidence"]
            parts.append(f"{name} {event[name]} ({sure:.0%})" if sure else f"no {name} ({without})")
    parts += [] if event["kind"] == "check" else [_currents_text(event)]
    parts += [] if event["check"] == "none" else [f"{event['check']} failed"]
    return f"{event['number']:>5}  {event['time'] or 'clock not set':<26}  {'; '.join(parts)}"


def _event_text(event: dict[str, Any]) -> str:
    if "kind" in event:
        return _terminal_event_text(event)
    return (
        f"{event['number']:>5}  {event['cause']:<13} {event['current_ma'] / 1000:7.2f} A, "
        f"{event['uptime_s']}.{event['uptime_ms']:03} s after a reset"
    )
