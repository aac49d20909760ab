from pathlib import Path
from typing import Annotated, Any

import typer

from edgefault.cli import common
from edgefault.errors import InputError


def command(
    model: common.ModelName,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH", help="Recordings, or folders of them.")
    ] = None,
    meters: Annotated[
        list[str] | None,
        typer.Option(
            "--meter", metavar="BUS=FILE", help="Locate: one meter's record of the event. Repeatable."
        ),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page that explains one event.")
    ] = None,
    rate: common.Rate = None,
    channels: common.Channels = None,
    scale: common.Scale = None,
    skip_unusable: common.SkipUnusable = False,
    as_json: common.AsJson = False,
) -> None:
    """Say what the device would decide on each recording."""
    from edgefault.api.model import load

    if bool(paths) == bool(meters):
        raise InputError(
            "Give either recordings and folders, or --meter BUS=FILE for each meter of one event."
        )
    reading: dict[str, Any] = {"rate_hz": rate, "channels": channels, "scale": scale, "report": report}
    if meters:
        answers = [load(model).predict(_by_bus(meters), **reading)]
    else:
        answers = load(model).predict_all(paths, skip_unusable=skip_unusable, **reading)
    lines = [*map(_describe, answers), f"The model was trained on {answers[0]['trained_on']} data."]
    if report:
        lines.append(f"Report: {report}")
    common.show(answers, as_json, "\n".join(lines))


def _by_bus(meters: list[str]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for meter in meters:
        bus, _, file = meter.partition("=")
        if not file or bus.strip() in files:
            raise InputError(f"--meter {meter}: give BUS=FILE, once for each bus.")
        files[bus.strip()] = Path(file)
    return files


def _describe(answer: dict[str, Any]) -> str:
    details = ", ".join(
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in answer.items()
        if isinstance(value, str | int | float)
        and value != ""
        and name not in ("file", "label", "trained_on", "note")
    )
    note = f"\n  {answer['note']}" if answer.get("note") else ""
    return f"{answer['file']}: {answer['label']} ({details}){note}"
