from pathlib import Path
from typing import Annotated, Any

import typer

from edgefault.cli import common


def command(
    model: common.ModelName,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Recordings, or folders of them.")],
    rate: common.Rate = None,
    channels: common.Channels = None,
    scale: common.Scale = None,
    skip_unusable: common.SkipUnusable = False,
    as_json: common.AsJson = False,
) -> None:
    """Say what the device would decide on each recording."""
    from edgefault.api.model import load

    answers = load(model).predict_all(
        paths, rate_hz=rate, channels=channels, scale=scale, skip_unusable=skip_unusable
    )
    lines = [*map(_describe, answers), f"The model was trained on {answers[0]['trained_on']} data."]
    common.show(answers, as_json, "\n".join(lines))


def _describe(answer: dict[str, Any]) -> str:
    details = ", ".join(
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in answer.items()
        if isinstance(value, str | int | float) and name not in ("file", "label", "trained_on")
    )
    return f"{answer['file']}: {answer['label']} ({details})"
