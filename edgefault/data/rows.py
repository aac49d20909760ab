"""An array that is gathered piece by piece, and moves to disk when it grows large."""

import mmap
import tempfile
from contextlib import suppress

import numpy as np

from edgefault.errors import InputError
from edgefault.paths import scratch_folder

MOST_BYTES_IN_MEMORY = 128 << 20


class Rows:
    """The file has no name, so not even a killed process leaves it behind."""

    def __init__(self, like: np.ndarray) -> None:
        self._shape, self._dtype, self._count = like.shape[1:], like.dtype, 0
        self._file = tempfile.SpooledTemporaryFile(MOST_BYTES_IN_MEMORY, dir=str(scratch_folder()))  # noqa: SIM115

    def add(self, rows: np.ndarray) -> None:
        if (rows.shape[1:], rows.dtype) != (self._shape, self._dtype):
            raise ValueError(f"rows of {rows.dtype}{rows.shape[1:]} among {self._dtype}{self._shape}")
        try:
            if self._file.tell() + rows.nbytes > MOST_BYTES_IN_MEMORY:
                scratch_folder().mkdir(parents=True, exist_ok=True)
                self._file.rollover()
            self._file.write(np.ascontiguousarray(rows).data)
            self._file.flush()
        except OSError as error:
            with suppress(OSError):
                self._file.close()
            raise InputError(
                f"{scratch_folder()}: the examples cannot be stored there ({error.strerror}). "
                "Lower --effort, or set EDGEFAULT_SCRATCH to a folder on a larger disk."
            ) from error
        self._count += len(rows)

    def finish(self) -> np.ndarray:
        """A large array is mapped: the system reads the rows that are used, and drops them as it needs to."""
        with self._file as file:
            on_disk = file.tell() > MOST_BYTES_IN_MEMORY
            file.seek(0)
            content = mmap.mmap(file.fileno(), 0) if on_disk else bytearray(file.read())
        return np.frombuffer(content, self._dtype).reshape(self._count, *self._shape)
