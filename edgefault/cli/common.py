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


def show(result: Any, as_json: bool, text: str) -> None:
    """Print a command's result: `result` for programs, `text` for people."""
    print(json.dumps(result, indent=2, allow_nan=False) if as_json else text)
