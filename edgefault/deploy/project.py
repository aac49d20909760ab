"""An exported project: building it, and checking what was built."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, Self

from edgefault.deploy.apps import app_for, make_design
from edgefault.deploy.contents import BOARD_FILE
from edgefault.deploy.contract import Deployable
from edgefault.deploy.design import Design
from edgefault.deploy.parity import Parity, check_parity
from edgefault.deploy.profile import Profile, measure
from edgefault.deploy.settings import make_settings
from edgefault.device.renode import Renode
from edgefault.errors import InputError, ToolError
from edgefault.progress import say

MANIFEST, FORMAT = "edgefault.json", 1
PLATFORMIO_OFFLINE = {"PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no", "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true"}


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder}: it is not an exported project. Make one with `edgefault deploy`.")
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(f"{path}: it comes from a newer edgefault. Upgrade edgefault.")
        manifest = {
            "tasks": [*map(str, stored["tasks"])],
            "settings": {**stored["settings"]},
            "files": {**stored["files"]},
        }
        # Files named here may be deleted, so none may lie outside the project.
        if any(
            PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts for name in stored["files"]
        ):
            raise TypeError
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}: it is damaged. Restore it, or delete it and deploy with --force and every setting."
        ) from error
    return manifest


@dataclass(frozen=True)
class Build:
    elf: Path
    bin: Path
    tflite: list[Path]
    flash_bytes: int
    ram_bytes: int
    """All but the records: code in ITCM, data, stack and DMA ring."""
    record_bytes: int

    @property
    def sizes(self) -> dict[str, int]:
        return {
            "flash_bytes": self.flash_bytes,
            "ram_bytes": self.ram_bytes,
            "record_bytes": self.record_bytes,
        }


@dataclass(frozen=True)
class Project:
    folder: Path
    design: Design

    @classmethod
    def open(cls, folder: str | os.PathLike[str], load: Callable[[Path], Deployable]) -> Self:
        """A project exported earlier. `load` is `edgefault.load`."""
        folder = Path(folder).absolute()
        manifest = read_manifest(folder)
        app = app_for(manifest["tasks"])
        models = [load(folder / "models" / f"{task}.efm") for task in app.tasks]
        return cls(folder, make_design(models, folder / BOARD_FILE, make_settings(manifest["settings"])))

    @property
    def tflite(self) -> list[Path]:
        return [self.folder / "models" / f"{task}.tflite" for task in self.design.app.tasks]

    @property
    def products(self) -> list[Path]:
        """The ELF, the raw image, and their sizes."""
        built = self.folder / ".pio" / "build" / self.design.app.name
        return [built / "firmware.elf", built / "firmware.bin", built / "firmware.json"]

    def build(self) -> Build:
        """Run `pio run`."""
        say(f"Building the {self.design.app.name} with PlatformIO")
        command = [sys.executable, "-P", "-m", "platformio", "run", "--silent", "-e", self.design.app.name]
        done = subprocess.run(
            command,
            cwd=self.folder,
            env={
                **os.environ,
                **PLATFORMIO_OFFLINE,
                "PLATFORMIO_CORE_DIR": str(self.folder / ".pio" / "core"),
            },
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        if done.returncode:
            raise ToolError(f"`pio run` failed:\n{done.stdout.strip()[-4000:]}")
        return self._last_build()

    def built(self) -> Build:
        """The last build, or a new one if a source has changed since."""
        sources = [self.folder / "platformio.ini", self.folder / BOARD_FILE]
        sources += [
            path for name in ("generated", "firmware_stm32") for path in (self.folder / name).rglob("*.*")
        ]
        newest_ns = max(p.stat().st_mtime_ns for p in sources if p.is_file() and p.suffix != ".pyc")
        if all(path.exists() for path in self.products) and self.products[0].stat().st_mtime_ns >= newest_ns:
            return self._last_build()
        return self.build()

    def _last_build(self) -> Build:
        elf, image, sizes = self.products
        return Build(elf, image, self.tflite, **json.loads(sizes.read_bytes()))

    def parity(
        self,
        device: str = "unicorn",
        data: Sequence[Any] = (),
        *,
        decisions: int | None = None,
        seed: int = 0,
        **reading: Any,
    ) -> Parity:
        """Compare the firmware's decisions with the NumPy reference's, byte for byte.

        `device` is native, unicorn, renode or a serial port. Without `data`, the signals are simulated.
        """
        data = [data] if isinstance(data, str | os.PathLike) else list(data)
        return check_parity(self, device, data, decisions, seed, reading)

    def profile(self) -> Profile:
        """Count the instructions of the worst decision, and of each layer."""
        return measure(self)

    def emulate(self, elf: Path | None = None) -> Renode:
        """The whole chip in Renode, powered and paused. Use it in a `with` block."""
        board = self.design.board
        chip = Renode(elf or self.built().elf, board, self.design.settings)
        if board.inject:
            chip.couple_test_signal(board.inject_a / self.design.models[0].identity["full_scale_a"])
        return chip
