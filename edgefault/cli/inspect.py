"""`edgefault inspect`: what a recording holds."""

from pathlib import Path
from typing import Annotated

import typer

from edgefault.cli.common import AsJson, Channels, Rate, Scale, show


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording, in any format that is read.")],
    plot: Annotated[
        bool, typer.Option("--plot", help="Write the waveforms and a spectrogram as HTML.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Where the plot goes. By default, NAME.plot.html here."),
    ] = None,
    rate: Rate = None,
    channels: Channels = None,
    scale: Scale = None,
    as_json: AsJson = False,
) -> None:
    """Show a recording's rate, length and channels, and plot it."""
    from edgefault.data import read
    from edgefault.data.summary import describe, headline, table
    from edgefault.errors import InputError

    if output and output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{output}: the plot is a web page. Give a name that ends in .html.")
    recording = read(file, rate_hz=rate, channels=channels, scale=scale)
    result = describe(recording)
    text = f"{recording.name}\n{headline(recording)}\n\n{table(result['channels'])}"
    if plot or output:
        from edgefault.report.waveforms import write_waveforms

        output = output or Path(f"{file.name}.plot.html")
        write_waveforms(recording, output, headline(recording))
        result["plot"] = str(output)
        text += f"\n\nPlot: {output}"
    show(result, as_json, text)
