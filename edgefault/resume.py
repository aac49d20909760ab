"""What an interrupted `fit` had finished, kept on disk until the same work asks for it again.

Each piece is stored under a digest of all that it was computed from, the code included. So a piece is either
right or never found, and two fits may run at once.
"""

import hashlib
import os
import pickle
import platform
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, fields, is_dataclass
from importlib import metadata
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

from edgefault.files import replacing
from edgefault.paths import FIRMWARE, PACKAGE, scratch_folder
from edgefault.progress import say

SAVE_EVERY_S = 10.0
_KEPT_S = 7 * 24 * 3600
_LIBRARIES = "numpy scipy numba pandapower scikit-learn tensorflow tf-keras tensorflow-model-optimization"
_CHECKSUM_BYTES = 32


@dataclass
class _Run:
    code: str
    folders: set[Path] = field(default_factory=set)
    said: set[str] = field(default_factory=set)

    def say_once(self, message: str) -> None:
        if message not in self.said:
            self.said.add(message)
            say(message)


_run: ContextVar[_Run | None] = ContextVar("run", default=None)


@contextmanager
def resuming(wanted: bool = True) -> Iterator[None]:
    """Within the block, work keeps checkpoints. They are deleted once the outermost block has succeeded."""
    if not wanted or _run.get():
        yield
        return
    for folder in (scratch_folder() / "resume").glob("*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _KEPT_S:
                shutil.rmtree(folder)
    token = _run.set(run := _Run(_code_digest()))
    try:
        yield
    finally:
        _run.reset(token)
    for folder in run.folders:
        shutil.rmtree(folder, ignore_errors=True)


class Checkpoints:
    """Of the work that `inputs` decide. Outside `resuming`, nothing is found and nothing is saved."""

    def __init__(self, *inputs: Any) -> None:
        self._run, self._saved_at = _run.get(), time.monotonic()
        if self._run:
            self._folder = scratch_folder() / "resume" / _digest(self._run.code, inputs)
            self._run.folders.add(self._folder)

    @property
    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= SAVE_EVERY_S

    def load(self, number: int) -> Any:
        """None if it is absent or damaged."""
        if not self._run:
            return None
        try:
            stored = (self._folder / str(number)).read_bytes()
        except OSError:
            return None
        if hashlib.sha256(stored[_CHECKSUM_BYTES:]).digest() != stored[:_CHECKSUM_BYTES]:
            return None
        self._run.say_once("Resuming from an interrupted fit.")
        return pickle.loads(stored[_CHECKSUM_BYTES:])

    def save(self, number: int, state: Any) -> None:
        if self._run:
            content = pickle.dumps(state)
            try:
                with replacing(self._folder / str(number)) as scratch:
                    scratch.write_bytes(hashlib.sha256(content).digest() + content)
            except OSError as error:  # no reason to give up the training itself
                self._run.say_once(f"{scratch_folder()}: {error.strerror}. Going on without checkpoints.")
        self._saved_at = time.monotonic()


class _ByValue(pickle.Pickler):
    """`joblib.hash` refuses closures, and takes seconds over a million names."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType) and "<" in value.__qualname__:
            held = [cell.cell_contents for cell in value.__closure__ or ()]
            return tuple, ((value.__module__, value.__code__.co_firstlineno, value.__defaults__, held),)
        if is_dataclass(value) and not isinstance(value, type):  # without what it has cached so far
            return tuple, ((type(value), [getattr(value, each.name) for each in fields(value)]),)
        return NotImplemented


def _digest(*values: Any) -> str:
    digest = hashlib.sha256()
    pickler = _ByValue(SimpleNamespace(write=digest.update), protocol=5)
    pickler.fast = True  # else it matters which equal objects are the same object
    pickler.dump(values)
    return digest.hexdigest()[:32]


def _code_digest() -> str:
    """With the computer and its threads, which decide the order of floating-point sums."""
    sources = sorted([*PACKAGE.rglob("*.py"), *(FIRMWARE / "core").rglob("*.[ch]")])
    switches = sorted(item for item in os.environ.items() if item[0].startswith(("TF_NUM", "TF_ENA", "CUDA")))
    versions = [platform.python_version(), *map(metadata.version, _LIBRARIES.split())]
    return _digest(
        [path.read_bytes() for path in sources], versions, platform.node(), os.cpu_count(), switches
    )
