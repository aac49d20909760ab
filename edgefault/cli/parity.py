from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import edgefault
from edgefault.cli.common import AsJson, Channels, Rate, Scale, Seed, show

if TYPE_CHECKING:
    from edgefault.deploy.parity import Parity


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A project from `edgefault deploy`.")],
    data: Annotated[
        list[Path] | None,
        typer.Argument(metavar="DATA", help="Recordings; by default, simulated signals."),
    ] = None,
    device: Annotated[
        str, typer.Option(metavar="native|unicorn|renode|PORT", help="Where the firmware's code runs.")
    ] = "unicorn",
    decisions: Annotated[
        int | None,
        typer.Option(min=1, help="How many to compare. Default: all of DATA, or as suits the device."),
    ] = None,
    seed: Seed = 0,
    rate: Rate = None,
    channels: Channels = None,
    scale: Scale = None,
    as_json: AsJson = False,
) -> None:
    """Check that the firmware, TFLite Micro and the NumPy reference agree, byte for byte."""
    project = edgefault.deploy.Project.open(folder, edgefault.load)
    result = project.parity(
        device, data or (), decisions=decisions, seed=seed, rate_hz=rate, channels=channels, scale=scale
    )
    show({**asdict(result), "mismatches": result.mismatches}, as_json, _as_text(result))
    if result.mismatches:
        raise typer.Exit(1)


def _as_text(result: "Parity") -> str:
    lines = [
        f"{result.device}: {result.device_mismatches:,} mismatches in {result.compared:,} decisions "
        f"on {result.data} signals",
        f"TFLite Micro: {result.interpreter_mismatches:,} mismatches "
        f"in {result.interpreter_compared:,} inferences"
        if result.interpreter_compared
        else "TFLite Micro: not checked, since it has no wheel for this computer",
    ]
    if first := result.first_mismatch:
        lines += [
            f"The first is decision {first['decision']} of signal {first['signal']}, "
            f"in {', '.join(first['fields'])}.",
            f"The first wrong layer is {first['layer']}."
            if first["layer"]
            else "Every layer in the project's ELF is right: suspect the code around them, or the board.",
        ]
    return "\n".join(lines)
