"""The three kinds of interference in the paper's Table 7, which names them but does not define them."""

from dataclasses import dataclass

import numpy as np

from edgefault.data.adc import Adc
from edgefault.simulate.household.draw import Draw

NOISES = ["white", "impulse", "periodic"]
_IMPULSE_SHARE = 0.01
_LOWEST_TONE_HZ = 100


@dataclass(frozen=True)
class Noise:
    kind: str
    snr_db: float

    def added_to(self, draw: Draw, adc: Adc, samples: np.ndarray) -> np.ndarray:
        amperes = samples * adc.step_a
        size_a = amperes.std() * 10 ** (-self.snr_db / 20)
        return adc.digitise(amperes + size_a * _interference(draw, self.kind, len(samples), adc.rate_hz))


def _interference(draw: Draw, kind: str, count: int, rate_hz: int) -> np.ndarray:
    """Of unit power: Gaussian; Gaussian on one sample in a hundred; or a tone that ignores the mains."""
    if kind == "periodic":
        turns = draw.log(_LOWEST_TONE_HZ, 0.4 * rate_hz) / rate_hz * np.arange(count) + draw(0, 1)
        return np.sqrt(2) * np.sin(2 * np.pi * turns)
    white = draw.generator.standard_normal(count, np.float32)
    if kind == "impulse":
        return white * (draw.generator.random(count, np.float32) < _IMPULSE_SHARE) / np.sqrt(_IMPULSE_SHARE)
    return white
