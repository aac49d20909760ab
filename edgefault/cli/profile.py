from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import edgefault
from edgefault.cli.common import AsJson, show


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A project from `edgefault deploy`.")],
    as_json: AsJson = False,
) -> None:
    """Count the instructions of the worst decision and of each layer, and show the memory used."""
    profile = edgefault.deploy.Project.open(folder, edgefault.load).profile()
    lines = [f"{'layer':<28}{'instructions':>13}{'MACs':>10}{'flash':>8}{'RAM':>8}{'est. ms':>9}"]
    lines += [
        "{name:<28}{instructions:>13,}{macs:>10,}{flash_bytes:>8,}{ram_bytes:>8,}{estimated_ms:>9.3f}".format(
            **row
        )
        for row in profile.layers
    ]
    lines += [
        f"{'front end and decision':<28}{profile.instructions - profile.network_instructions:>13,}",
        "",
        f"Worst of {profile.decisions_counted} decisions: {profile.instructions:,} instructions, counted "
        f"in an emulator, for {1000 * profile.signal_s:.3g} ms of signal.",
        f"Estimated, at 400 MHz and one instruction a cycle: {profile.estimated_ms:.2f} ms, or "
        f"{profile.estimated_load:.0%} of the processor. Nothing was timed on a chip.",
        f"Flash {profile.flash_bytes:,} bytes; RAM {profile.ram_bytes:,} bytes, "
        f"and {profile.record_bytes:,} for records.",
    ]
    show(asdict(profile), as_json, "\n".join(lines))
