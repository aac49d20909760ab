"""From models to a PlatformIO project."""

import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edgefault.deploy.apps import make_design
from edgefault.deploy.contents import BOARD_FILE, project_files
from edgefault.deploy.contract import Deployable
from edgefault.deploy.design import Design
from edgefault.deploy.folder import apply_changes, fingerprint, plan_changes
from edgefault.deploy.limits import check_fit
from edgefault.deploy.project import FORMAT, MANIFEST, Project, read_manifest
from edgefault.deploy.settings import make_settings
from edgefault.device.board import board_file
from edgefault.errors import InputError
from edgefault.files import writing_to
from edgefault.progress import say

DEFAULT_BOARD = "weact"


def export(
    model: Deployable | Sequence[Deployable],
    folder: str | os.PathLike[str],
    *,
    board: str | Path | None = None,
    build: bool = False,
    force: bool = False,
    **settings: Any,
) -> Project:
    """Write a PlatformIO project. If anything fails, the build included, the folder stays as it was.

    `board` is a name or a .toml file, and `settings` are the fields of `Settings`. In a folder that already
    holds a project, those not given stay as they are. Edited files are overwritten only with `force`.
    """
    folder = Path(folder).absolute()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: it is a file. Give a folder.")
    is_project = (folder / MANIFEST).exists()
    earlier = read_manifest(folder) if is_project else {"settings": {}, "files": {}}
    own_board = board is None and is_project and (folder / BOARD_FILE).exists()
    if board is None and is_project and not own_board:
        raise InputError(f"{folder}: its {BOARD_FILE} is gone. Say which board it is for, with --board.")
    board_path = folder / BOARD_FILE if own_board else board_file(board or DEFAULT_BOARD)

    models = list(model) if isinstance(model, Sequence) else [model]
    if not all(hasattr(model, "pipeline_sources") for model in models):
        raise InputError("export takes models. Get one from edgefault.load or edgefault.fit.")
    design = make_design(models, board_path, make_settings(settings, earlier["settings"]))
    check_fit(design)
    files = project_files(design, board_path.read_bytes())
    changes, kept = plan_changes(folder, files, earlier["files"], force)
    if BOARD_FILE in kept:
        raise InputError(
            f"{folder}: --board would overwrite your edits to {BOARD_FILE}. Leave it out, or give --force."
        )
    written = {name: fingerprint(content) for name, content in files.items()}
    if own_board:  # It stays an edited file, so that a later --board cannot drop it unasked.
        written[BOARD_FILE] = earlier["files"].get(BOARD_FILE, "")
    if kept:
        say(f"Keeping your edits to {', '.join(kept)}.")
    manifest = {
        "format": FORMAT,
        "tasks": design.app.tasks,
        "settings": asdict(design.settings),
        "files": written,
    }
    changes[MANIFEST] = (json.dumps(manifest, indent=2) + "\n").encode()
    if build:
        changes |= _build_elsewhere(design, folder if is_project else None, files, changes)
    with writing_to(folder):
        apply_changes(folder, changes)
    return Project(folder, design)


def _build_elsewhere(
    design: Design, existing: Path | None, files: dict[str, bytes], changes: dict[str, bytes | None]
) -> dict[str, bytes]:
    """Build the project as it will be, in a copy, and return the products by their path in the project."""
    with tempfile.TemporaryDirectory(prefix="edgefault-") as scratch:
        trial = Project(Path(scratch, "project"), design)
        if existing:
            # A project is its own files and PlatformIO's usual folders, whatever else lies beside them.
            ours = {Path(name).parts[0] for name in files} | {"include", "lib", "src", "scripts"}
            for path in existing.iterdir():
                if path.is_dir() and path.name in ours:
                    shutil.copytree(path, trial.folder / path.name)
                elif path.is_file() and (path.name in ours or path.suffix in (".py", ".ini", ".ld")):
                    trial.folder.mkdir(exist_ok=True)
                    shutil.copy(path, trial.folder)
        for name, content in {**({} if existing else files), **changes}.items():
            path = trial.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if content is None else path.write_bytes(content)
        trial.build()
        return {path.relative_to(trial.folder).as_posix(): path.read_bytes() for path in trial.products}
