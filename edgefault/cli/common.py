"""Options and output that the commands share."""

import json
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON value.")]
ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A model file, or a shipped model's name.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed of everything random.")]
Rate = Annotated[
    float | None, typer.Option("--rate", metavar="HZ", help="Sample rate, for files without one.")
]
Channels = Annotated[
    str | None, typer.Option(metavar="ia,ib,...", help="What each column is, for files that do not say.")
]
Scale = Annotated[
    float | None, typer.Option(help="Amperes per stored unit; for WAV and FLAC, amperes at full scale.")
]
Effort = Annotated[float, typer.Option(help="Scales the amount of simulated data and of training.")]
SkipUnusable = Annotated[
    bool, typer.Option("--skip-unusable", help="Go ahead without files that cannot be used.")
]
DataSources = Annotated[
    list[str] | None,
    typer.Argument(metavar="DATA", help="Labelled folders, and `simulated` (the default)."),
]
TaskName = Annotated[str, typer.Argument(metavar="TASK", help="What the model is for, such as arc.")]
ModelRate = Annotated[
    int | None, typer.Option("--model-rate", metavar="HZ", help="The rate at which the device will sample.")
]
Mains = Annotated[int | None, typer.Option("--mains", metavar="HZ", help="The mains frequency: 50 or 60.")]


def show(result: Any, as_json: bool, text: str) -> None:
    """Print a command's result: `result` for programs, `text` for people."""
    print(json.dumps(result, indent=2, allow_nan=False) if as_json else text)


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set."""
    return {name: value for name, value in options.items() if value is not None}


def describe_scores(scores: dict[str, Any], origin: str) -> str:
    names = [name for name in scores if name.endswith(("accuracy", "macro_f1")) and scores[name] is not None]
    lines = [f"  {name.replace('_', ' '):24}{scores[name]:8.2%}" for name in names]
    return "\n".join([f"Scores on {origin} data:", *lines])
