from pathlib import Path
from typing import Annotated

import typer

from edgefault.cli import common


def command(
    task: common.TaskName,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder to write.")],
    count: Annotated[
        int, typer.Option(help="How many recordings, or events if several meters see each.")
    ] = 48,
    model_rate_hz: common.ModelRate = None,
    mains_hz: common.Mains = None,
    feeder: Annotated[str | None, typer.Option(metavar="NAME|FILE", help="Locate: the feeder.")] = None,
    meters: Annotated[
        str | None, typer.Option(metavar="BUS,BUS,...", help="Locate: the metered buses.")
    ] = None,
    ties: Annotated[str | None, typer.Option(metavar="open|closed", help="Locate: the tie switches.")] = None,
    earthing: Annotated[
        str | None, typer.Option(metavar="OHMS|solid|isolated|coil", help="Locate: the neutral.")
    ] = None,
    seed: common.Seed = 0,
    as_json: common.AsJson = False,
) -> None:
    """Write simulated recordings, with a labels.csv."""
    from edgefault.api.simulate import write_simulated

    settings = common.given(model_rate_hz=model_rate_hz, mains_hz=mains_hz)
    settings |= common.given(feeder=feeder, meters=meters, ties=ties, earthing=earthing)
    files = write_simulated(task, output, count=count, seed=seed, **settings)
    result = {"data": "simulated", "files": list(map(str, files))}
    common.show(result, as_json, f"Wrote {len(files)} simulated recordings to {output}")
