"""Examples and recordings that move to disk when they grow large."""

import mmap
import os
import tempfile
import weakref
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from edgefault.data.channel import Stored
from edgefault.data.limits import MOST_BYTES_IN_MEMORY
from edgefault.data.recording import Recording
from edgefault.paths import scratch_folder


class _Spool:
    """The file has no name, so not even a killed process leaves it behind."""

    def __init__(self) -> None:
        self.file = tempfile.SpooledTemporaryFile(MOST_BYTES_IN_MEMORY, dir=str(scratch_folder()))  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def append(self, values: np.ndarray) -> int:
        """Where they start."""
        start = self.file.seek(0, os.SEEK_END)
        try:
            if start + values.nbytes > MOST_BYTES_IN_MEMORY:
                scratch_folder().mkdir(parents=True, exist_ok=True)
                self.file.rollover()
            self.file.write(np.ascontiguousarray(values).data)
            self.file.flush()
        except OSError as error:
            with suppress(OSError):
                self.file.close()
            # Not an InputError, which would count as one file's fault and could be skipped.
            raise OSError(
                f"{scratch_folder()}: the data cannot be stored there ({error.strerror}). "
                "Lower --effort, or set EDGEFAULT_SCRATCH to a folder on a larger disk."
            ) from error
        return start


class Rows:
    """An array that is gathered piece by piece."""

    def __init__(self, like: np.ndarray) -> None:
        self._shape, self._dtype, self._count = like.shape[1:], like.dtype, 0
        self._spool = _Spool()

    def add(self, rows: np.ndarray) -> None:
        if (rows.shape[1:], rows.dtype) != (self._shape, self._dtype):
            raise ValueError(f"rows of {rows.dtype}{rows.shape[1:]} among {self._dtype}{self._shape}")
        self._spool.append(rows)
        self._count += len(rows)

    def finish(self) -> np.ndarray:
        """A large array is mapped: the system reads the rows that are used, and drops them as it needs to."""
        with self._spool.file as file:
            on_disk = file.tell() > MOST_BYTES_IN_MEMORY
            file.seek(0)
            content = mmap.mmap(file.fileno(), 0) if on_disk else bytearray(file.read())
        return np.frombuffer(content, self._dtype).reshape(self._count, *self._shape)


@dataclass(frozen=True)
class _Shelved:
    """Read, not mapped: a map for each of thousands of channels would use up the file descriptors."""

    spool: _Spool
    offset: int
    dtype: np.dtype
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, span: slice, /) -> np.ndarray:
        start, stop, step = span.indices(self.length)
        self.spool.file.seek(self.offset + start * self.dtype.itemsize)
        return np.frombuffer(self.spool.file.read(max(stop - start, 0) * self.dtype.itemsize), self.dtype)[
            ::step
        ]


class Shelf:
    """For the recordings of one import, so that only one at a time has to fit in memory."""

    def __init__(self) -> None:
        self._spool, self._bytes = _Spool(), 0

    def keep(self, recording: Recording) -> Recording:
        channels = (replace(channel, stored=self._kept(channel.stored)) for channel in recording.channels)
        return replace(recording, channels=tuple(channels))

    def _kept(self, stored: Stored) -> Stored:
        if not isinstance(stored, np.ndarray):
            return stored
        self._bytes += stored.nbytes
        if self._bytes <= MOST_BYTES_IN_MEMORY:
            return stored
        return _Shelved(self._spool, self._spool.append(stored), stored.dtype, len(stored))
