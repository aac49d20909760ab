"""Bringing a folder up to date without losing a user's edit or, on failure, an old file."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from edgefault.errors import InputError


def fingerprint(content: bytes) -> str:
    # Git and editors change line ends without anyone meaning an edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def plan_changes(
    folder: Path, wanted: Mapping[str, bytes], written: Mapping[str, str], force: bool
) -> tuple[dict[str, bytes | None], list[str]]:
    """The files to write, with None for those to delete, and the edited files that can stay as they are.

    `written` has the fingerprint of each file that the last export wrote.
    """
    changes: dict[str, bytes | None] = {}
    kept, in_the_way = [], []
    for name in {**written, **wanted}:
        path, content = folder / name, wanted.get(name)
        if path.is_dir():
            raise InputError(f"{path}: it is a folder, where the project needs a file. Move it away.")
        now = fingerprint(path.read_bytes()) if path.exists() else None
        new = None if content is None else fingerprint(content)
        if now == new:
            continue
        if force or now is None or now == written.get(name):
            changes[name] = content
        elif new == written.get(name):
            kept.append(name)
        else:
            in_the_way.append(name)
    if in_the_way:
        listed = ", ".join(in_the_way[:5]) + (f" and {len(in_the_way) - 5} more" if in_the_way[5:] else "")
        raise InputError(
            f"{folder}: this would overwrite files that you edited or put there: {listed}. "
            "Deploy to another folder, or give --force to overwrite them."
        )
    return changes, kept


def apply_changes(folder: Path, changes: Mapping[str, bytes | None]) -> None:
    """All of them or none. Everything is on the disk before the first file is replaced."""
    made = _make_folders(folder)
    scratch = Path(tempfile.mkdtemp(dir=folder, prefix=".edgefault-"))
    touched: list[tuple[Path, Path]] = []
    try:
        for index, (name, content) in enumerate(changes.items()):
            if content is not None:
                with (scratch / f"new{index}").open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            if (folder / name).exists():
                shutil.copy2(folder / name, scratch / f"old{index}")
        for index, (name, content) in enumerate(changes.items()):
            path = folder / name
            touched.append((path, scratch / f"old{index}"))
            if content is None:
                path.unlink(missing_ok=True)
            else:
                made += _make_folders(path.parent)
                (scratch / f"new{index}").replace(path)
        made = []
    except BaseException:
        for path, old in touched:
            with suppress(OSError):
                old.replace(path) if old.exists() else path.unlink()
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        for path in reversed(made):
            with suppress(OSError):
                path.rmdir()


def _make_folders(folder: Path) -> list[Path]:
    """Those that did not exist, outermost first."""
    missing = [path for path in (*reversed(folder.parents), folder) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    return missing
