"""One analogue channel, kept as stored and scaled when it is asked for."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np


class Stored(Protocol):
    """An array, or a file that reads like one."""

    def __len__(self) -> int: ...
    def __getitem__(self, span: slice, /) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Channel:
    name: str
    stored: Stored = field(repr=False)
    unit: str = ""
    phase: str = ""
    gain: float = 1.0
    offset: float = 0.0
    missing_code: float | None = None
    primary_ratio: float = 1.0  # of the instrument transformer, where the values are secondary
    role: str | None = None
    assigned: bool = False  # the user gave the role; with no role, the user left the channel out

    def values(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """A new array of the samples as the file scales them, in `unit`, with NaN for the missing."""
        stored = np.ascontiguousarray(self.stored[start:stop])
        with np.errstate(invalid="ignore", over="ignore"):
            values = np.multiply(stored, self.gain, dtype=np.float64)
        if self.offset:
            values += self.offset
        if self.missing_code is not None:
            values[stored == self.missing_code] = np.nan
        return values
