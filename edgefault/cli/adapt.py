from pathlib import Path
from typing import Annotated

import typer

from edgefault.cli import common
from edgefault.files import check_writable


def command(
    model: common.ModelName,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH", help="Recordings of the appliance, or folders of them.")
    ],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", help="The adapted model.")],
    trials: Annotated[int, typer.Option(help="Trials of each case of the trip test.")] = 3,
    seed: common.Seed = 1,
    rate: common.Rate = None,
    channels: common.Channels = None,
    scale: common.Scale = None,
    as_json: common.AsJson = False,
) -> None:
    """Stop an appliance from tripping an arc model, unless that would lose real arcs."""
    from edgefault.api.adapt import ArcsLostError, adapt
    from edgefault.api.model import load

    check_writable(output)
    reading = {"rate_hz": rate, "channels": channels, "scale": scale}
    try:
        adapted = adapt(load(model), paths, trials=trials, seed=seed, **reading)
    except ArcsLostError as refusal:
        common.show({"adapted": False, "reason": str(refusal)}, as_json, f"Refused. {refusal}")
        raise typer.Exit(1) from refusal
    adapted.save(output)
    loads = adapted.training["adapted_to"]
    text = (
        f"{loads[-1]} no longer trips. No arc was lost in {trials} trials a simulated case.\nSaved {output}"
    )
    common.show(
        {"adapted": True, "model": str(output), "adapted_to": loads, **adapted.identity}, as_json, text
    )
