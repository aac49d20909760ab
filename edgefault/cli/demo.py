from pathlib import Path
from typing import Annotated

import typer

from edgefault.cli import common


def command(
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="The project's folder.")
    ] = Path("edgefault-demo"),
    effort: common.Effort = 0.15,
    as_json: common.AsJson = False,
) -> None:
    """Train a quick arc model, build the breaker's firmware, and prove that the two agree."""
    from edgefault.api.demo import demo

    result = demo(output, effort)
    lines = [
        common.describe_scores(result, "simulated"),
        f"Firmware: {result['elf']}",
        f"  {result['flash_bytes']:,} bytes of flash, {result['ram_bytes']:,} of RAM",
        f"  {result['instructions']:,} counted instructions for each {1000 * result['signal_s']:.0f} ms",
        f"Parity: {result['mismatches']} mismatches in {result['compared']:,} decisions on an emulated M7",
        "This training was short. For the fully trained model: edgefault deploy arc -o breaker",
    ]
    common.show(result, as_json, "\n".join(lines))
    raise typer.Exit(1 if result["mismatches"] else 0)
