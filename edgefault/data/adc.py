"""The converter that a model's samples come from."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Adc:
    """Samples are signed 16-bit, with zero at mid-scale."""

    rate_hz: int
    full_scale_a: float
    anti_alias_order: int = 2
    """Of the Butterworth low-pass filter before it."""

    @property
    def anti_alias_hz(self) -> float:
        return 0.4 * self.rate_hz

    @property
    def step_a(self) -> float:
        return self.full_scale_a / 32768

    def digitise(self, amperes: np.ndarray) -> np.ndarray:
        return np.clip(np.rint(amperes / self.step_a), -32768, 32767).astype(np.int16)
