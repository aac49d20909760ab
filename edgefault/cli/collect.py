from pathlib import Path
from typing import Annotated, Any

import typer

from edgefault.cli.common import AsJson, ModelName, given, show
from edgefault.cli.device import Baud, SerialParity


def command(
    model: ModelName,
    units: Annotated[list[str], typer.Argument(metavar="UNIT", help="Each PORT, or PORT@ADDRESS.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Gets a folder an event.")
    ] = Path("events"),
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Like 2026-07-14T15:04:05.120; default: the newest fault."),
    ] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Watch the units until the next fault.")] = False,
    baud: Baud = None,
    serial_parity: SerialParity = None,
    as_json: AsJson = False,
) -> None:
    """Collect one event's records from several terminal units, and locate it."""
    from edgefault.api.collect import collect
    from edgefault.api.model import load
    from edgefault.device.line import Line

    line = Line(**given(baud=baud, serial_parity=serial_parity))
    answer = collect(load(model), units, output, at=at, wait=wait, line=line)
    show(answer, as_json, _as_text(answer))


def _as_text(answer: dict[str, Any]) -> str:
    lines = [f"{answer['time']}: {answer['label']} {answer['phases']} ({answer['confidence']:.0%})"]
    if answer["section_confidence"]:
        lines.append(f"Section {answer['section']} ({answer['section_confidence']:.0%})")
    lines += [answer["note"]] if answer["note"] else []
    for unit in answer["units"]:
        found = unit["problem"] or ("triggered" if unit["triggered"] else "did not trigger; kept that moment")
        lines.append(f"  {unit['unit']}, bus {unit['meter'] or 'unknown'}: {found}")
    lines.append(
        f"The records are in {answer['file']}. The model was trained on {answer['trained_on']} data."
    )
    return "\n".join(lines)
