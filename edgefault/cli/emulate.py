import sys
from pathlib import Path
from typing import Annotated

import typer

import edgefault
from edgefault.cli.common import AsJson, Channels, Rate, Scale, show
from edgefault.cli.device import status_text


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A project from `edgefault deploy`.")],
    data: Annotated[
        list[Path] | None, typer.Argument(metavar="DATA", help="Recordings to play into the ADC.")
    ] = None,
    elf: Annotated[Path | None, typer.Option(help="The image; by default, the project's own.")] = None,
    rate: Rate = None,
    channels: Channels = None,
    scale: Scale = None,
    as_json: AsJson = False,
) -> None:
    """Boot the firmware in Renode. From a terminal, it runs until you press Enter."""
    from edgefault.device.terminal import Terminal
    from edgefault.progress import say

    project = edgefault.deploy.Project.open(folder, edgefault.load)
    reading = {"rate_hz": rate, "channels": channels, "scale": scale}
    signals = project.design.app.adc_signals(project.design, data, reading) if data else []
    with project.emulate(elf) as chip:
        for signal in signals:
            chip.play(signal)
        starting_s = 0.5  # covers the first self-test
        chip.run_for(starting_s + sum(map(len, signals)) / project.design.rate_hz)
        with chip.running() as unit:
            device = Terminal(unit) if unit.is_terminal else unit
            status = device.status()
            show({**unit.identity, **status, "log": device.events()}, as_json, status_text(unit, status))
            if sys.stdin.isatty() and not as_json:
                unit.close()
                say(f"Renode is running. Try `edgefault device {chip.port} status`. Press Enter to stop.")
                sys.stdin.readline()
