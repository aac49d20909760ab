from pathlib import Path
from typing import Annotated

import typer

from edgefault.cli import common


def command(
    model: common.ModelName,
    data: common.DataSources = None,
    seed: common.Seed = 1,
    effort: common.Effort = 1.0,
    conditions: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="What to simulate: for arc, such as white:5; for locate, mismatch or pulse:5.",
        ),
    ] = None,
    baseline: Annotated[
        bool, typer.Option("--baseline", help="Locate: also train and score a tree model.")
    ] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page that shows the evaluation.")
    ] = None,
    rate: common.Rate = None,
    channels: common.Channels = None,
    scale: common.Scale = None,
    skip_unusable: common.SkipUnusable = False,
    as_json: common.AsJson = False,
) -> None:
    """Score a model on labelled recordings, or on simulated scenes that it has not seen."""
    from edgefault.api.model import load

    reading = {"rate_hz": rate, "channels": channels, "scale": scale, "skip_unusable": skip_unusable}
    scores = load(model).evaluate(
        data, seed=seed, effort=effort, conditions=conditions, baseline=baseline, report=report, **reading
    )
    lines = [common.describe_scores(scores, scores["data"])]
    for name, value in scores.items():
        title = name.replace("_", " ").capitalize()
        if isinstance(value, dict) and value and all(isinstance(share, float) for share in value.values()):
            lines += [f"{title}:", *(f"  {key:24}{share:8.2%}" for key, share in value.items())]
        elif name.endswith("_rate") and isinstance(value, float):
            lines.append(f"{title}: {value:.2%}")
        elif name.endswith("_trips") and isinstance(value, list):
            lines += [f"{title}: {len(value)}", *(f"  {file}" for file in value)]
    if report:
        lines.append(f"Report: {report}")
    common.show(scores, as_json, "\n".join(lines))
