from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgefault.cli.common import AsJson, given, show

if TYPE_CHECKING:
    from edgefault.device.unit import Unit


class Action(StrEnum):
    status = "status"
    events = "events"
    fetch = "fetch"


def command(
    port: Annotated[
        str, typer.Argument(metavar="PORT", help="Like /dev/ttyUSB0, COM3 or socket://HOST:PORT.")
    ],
    action: Annotated[Action, typer.Argument(help="fetch saves the trip records.")] = Action.status,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where fetch saves.")] = Path(
        "records"
    ),
    event: Annotated[int | None, typer.Option(metavar="N", help="Fetch only this event.")] = None,
    modbus_address: Annotated[int | None, typer.Option(metavar="N", help="As deployed; default 1.")] = None,
    baud: Annotated[int | None, typer.Option(metavar="N", help="As deployed; default 115200.")] = None,
    serial_parity: Annotated[
        str | None, typer.Option(metavar="even|odd|none", help="As deployed; default even.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Read a running unit over Modbus RTU."""
    from edgefault.device.line import Line
    from edgefault.device.records import fetch_records
    from edgefault.device.unit import Unit

    line = Line(**given(modbus_address=modbus_address, baud=baud, serial_parity=serial_parity))
    with Unit(port, line) as unit:
        if action == Action.status:
            status = unit.status()
            show({**unit.identity, **status}, as_json, status_text(unit, status))
        elif action == Action.events:
            events = unit.events()
            show(events, as_json, "\n".join(map(_event_text, events)) or "No events.")
        else:
            saved = fetch_records(unit, output, event)
            lines = [f"{_event_text(row)}\n    {row['file'] or 'no waveform is held'}" for row in saved]
            show(saved, as_json, "\n".join(lines) or "No events.")


def status_text(unit: "Unit", status: dict[str, Any]) -> str:
    from edgefault.device.registers import CHOICES

    identity = unit.identity
    why = (
        f": {status['cause']}. {CHOICES['cause'].get(status['cause'], '')}"
        if status["cause"] != "none"
        else ""
    )
    found = "passed" if status["self_test"] == "none" else f"found {status['self_test']}"
    lines = [f"Firmware   {identity['app']} {identity['version']} on {identity['board']}"]
    lines += [
        f"Model      {model['task']} {model['hash']}, trained on {model['data']} data; "
        f"{model['mains_hz']} Hz mains, {model['rate_hz']} Hz, +/-{model['full_scale_ma'] / 1000:g} A"
        for model in identity["models"]
    ]
    lines += [
        f"State      {status['state']}{why}",
        f"Current    {status['current_ma'] / 1000:.2f} A at {status['mains_millihz'] / 1000:.2f} Hz",
        f"Score      {status['score']}; vote {status['vote']} of {status['vote_full']}",
        f"Decision   {status['cycles']:,} cycles; at worst {status['worst_cycles']:,}, "
        f"or {1000 * status['worst_cycles'] / identity['cpu_hz']:.2f} ms",
        f"Self-test  {'running' if status['state'] == 'starting' else found}",
        f"Up         {status['uptime_s']} s since {status['boot']}; {status['events']} events",
    ]
    return "\n".join(lines)


def _event_text(event: dict[str, Any]) -> str:
    return (
        f"{event['number']:>5}  {event['cause']:<13} {event['current_ma'] / 1000:7.2f} A, "
        f"{event['uptime_s']}.{event['uptime_ms']:03} s after a reset"
    )
