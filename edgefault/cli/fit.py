import json
from pathlib import Path
from typing import Annotated, Any

import typer

from edgefault.cli import common
from edgefault.errors import InputError


def command(
    task: common.TaskName,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", help="The model file to write.")],
    data: common.DataSources = None,
    model_rate_hz: common.ModelRate = None,
    mains_hz: common.Mains = None,
    mains_v: Annotated[
        int | None, typer.Option(metavar="V", help="Arc: 230 or 120, for the break times.")
    ] = None,
    size: Annotated[str | None, typer.Option(metavar="compact|paper", help="The network's size.")] = None,
    feeder: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Locate: the feeder, by name or as a file.")
    ] = None,
    meters: Annotated[
        str | None, typer.Option(metavar="BUS,BUS,...", help="Locate: the buses that have meters.")
    ] = None,
    ties: Annotated[
        str | None, typer.Option(metavar="open|closed", help="Locate: the state of the tie switches.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Any other setting of the task. Repeatable."),
    ] = None,
    seed: common.Seed = 0,
    effort: common.Effort = 1.0,
    rate: common.Rate = None,
    channels: common.Channels = None,
    scale: common.Scale = None,
    skip_unusable: common.SkipUnusable = False,
    as_json: common.AsJson = False,
) -> None:
    """Train, prune and quantise a model."""
    from edgefault.api.fit import fit
    from edgefault.files import check_writable

    check_writable(output)
    options = common.given(model_rate_hz=model_rate_hz, mains_hz=mains_hz, mains_v=mains_v, size=size)
    options |= common.given(feeder=feeder, meters=meters and _split(meters), ties=ties)
    options |= _settings(task, assignments) if assignments else {}
    options |= common.given(rate_hz=rate, channels=channels, scale=scale)
    model = fit(task, data, seed=seed, effort=effort, skip_unusable=skip_unusable, **options)
    model.save(output)
    text = f"{common.describe_scores(model.scores, model.identity['data'])}\nSaved {output}"
    common.show({"model": str(output), **model.identity, **model.scores}, as_json, text)


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _settings(task: str, assignments: list[str]) -> dict[str, Any]:
    """Each value is read as the kind of value that the setting has by default."""
    from edgefault.tasks import make_task

    defaults, settings = vars(make_task(task, {})), {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        name = name.replace("-", "_")
        if not equals or name not in defaults:
            raise InputError(f"--set {assignment}: give NAME=VALUE, with one of {', '.join(defaults)}.")
        default = defaults[name]
        try:
            value = json.loads(text.lower()) if isinstance(default, bool | int | float) else text
        except ValueError:
            value = text
        if isinstance(default, bool) != isinstance(value, bool) or (
            isinstance(default, int | float) and not isinstance(value, int | float)
        ):
            wanted = "true or false" if isinstance(default, bool) else "a number"
            raise InputError(f"--set {assignment}: {name} must be {wanted}.")
        settings[name] = _split(text) if isinstance(default, list | tuple) else value
    return settings
