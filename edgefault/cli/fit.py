from pathlib import Path
from typing import Annotated

import typer

from edgefault.cli import common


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
    options |= common.given(rate_hz=rate, channels=channels, scale=scale)
    model = fit(task, data, seed=seed, effort=effort, skip_unusable=skip_unusable, **options)
    model.save(output)
    text = f"{common.describe_scores(model.scores, model.identity['data'])}\nSaved {output}"
    common.show({"model": str(output), **model.identity, **model.scores}, as_json, text)
