"""The ways to put an image on a chip."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

# By protocol: the program, how to get it, and what to check when it fails.
TOOLS = {
    "stlink": (
        "openocd",
        "Install OpenOCD (apt install openocd, brew install open-ocd) and put it on the PATH.",
        "Check that the ST-Link is plugged in, wired to SWDIO, SWCLK and GND, and has a driver or udev rule.",
    ),
    "pyocd": (
        "pyocd",
        f'Install it with: "{sys.executable}" -m pip install pyocd',
        "Check that a probe is plugged in (`pyocd list`), and is wired to SWDIO, SWCLK and GND.",
    ),
    "dfu": (
        "dfu-util",
        "Install dfu-util (apt install dfu-util, brew install dfu-util) and put it on the PATH.",
        "Reset the board with BOOT0 high, and check that `dfu-util --list` shows it.",
    ),
    "renode": (
        "edgefault",
        f'Install edgefault for the Python that runs PlatformIO, "{sys.executable}".',
        "The line above says why.",
    ),
}


def _find(program: str) -> list[str] | None:
    if program == "edgefault":
        return [sys.executable, "-m", program, "emulate"] if importlib.util.find_spec(program) else None
    if path := shutil.which(program):
        return [path]
    return (
        [sys.executable, "-m", program] if program == "pyocd" and importlib.util.find_spec(program) else None
    )


def _arguments(protocol: str, elf: Path, export: Path) -> list[str]:
    # The tools run in the build folder, so that no path needs quoting in OpenOCD's own language.
    return {
        "stlink": [
            *("-f", "interface/stlink.cfg", "-f", "target/stm32h7x.cfg"),
            *("-c", f"program {elf.name} verify reset exit"),
        ],
        "pyocd": ["load", "--no-wait", "--target", "stm32h750xx", elf.name],
        "dfu": ["-d", "0483:df11", "-a", "0", "-s", "0x08000000:leave", "-D", elf.with_suffix(".bin").name],
        "renode": [str(export), "--elf", str(elf)],
    }[protocol]


def upload(protocol: str, elf: Path, export: Path, summary: list[str], flags: list[str]) -> str | None:
    """None if it worked; otherwise what to do."""
    if protocol not in TOOLS:
        return f"There is no upload_protocol {protocol!r}. Choose from {', '.join(TOOLS)}."
    print("Flashing:", *summary, sep="\n  ", flush=True)
    program, how_to_install, what_to_check = TOOLS[protocol]
    command = _find(program)
    if not command:
        return f"The upload needs {program}, which is not installed. {how_to_install}"
    if subprocess.run([*command, *_arguments(protocol, elf, export), *flags], cwd=elf.parent).returncode:
        return f"The upload failed. {what_to_check}"
    return None
