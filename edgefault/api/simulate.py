"""Simulated recordings as files."""

import os
from pathlib import Path
from typing import Any

from edgefault.errors import InputError
from edgefault.tasks import make_task

MOST_RECORDINGS = 100_000


def write_simulated(
    task: str, folder: str | os.PathLike[str], *, count: int = 48, seed: int = 0, **settings: Any
) -> list[Path]:
    """Write labelled recordings that `fit`, `evaluate` and `predict` read. `settings` are the task's."""
    if not 1 <= count <= MOST_RECORDINGS:
        raise InputError(f"The count must be 1 to {MOST_RECORDINGS}, not {count}.")
    return make_task(task, settings).simulate(Path(folder), count, seed)
