"""Instrument transformers, and the paper's five kinds of noise. Signals have time on their last axis."""

import numba
import numpy as np

from edgefault.reference.disturbance import CYCLE_FRAMES

NOISES = ("gaussian", "pulse", "measurement", "dropout", "delay")
NOISE_RANGE_DB = (5, 35)


@numba.njit(cache=True)
def saturate(amperes: np.ndarray, knee_a: float) -> None:
    """Passes each row through a CT whose flux reaches its limit on a sine of `knee_a` peak."""
    most = knee_a * CYCLE_FRAMES / (2 * np.pi)
    for row in amperes:
        flux = 0.0
        for frame in range(len(row)):
            leaked = flux * (1 - 0.05 / CYCLE_FRAMES)
            flux = min(max(leaked + row[frame], -most), most)
            row[frame] = flux - leaked


def rms(waves: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...t,...t", waves, waves) / waves.shape[-1])[..., None]


def with_noise(waves: np.ndarray, kind: str, snr_db: float, generator: np.random.Generator) -> np.ndarray:
    """The paper's section 4.2. The level is a true ratio only for the Gaussian noise."""

    def between(at_35_db: float, at_5_db: float) -> float:
        return float(np.interp(snr_db, NOISE_RANGE_DB, (at_5_db, at_35_db)))

    if kind == "gaussian":
        return waves + generator.standard_normal(waves.shape, np.float32) * rms(waves) * 10 ** (-snr_db / 20)
    chance = generator.random(waves.shape, np.float32)
    if kind == "pulse":
        share = between(0.02, 0.2)
        height = between(1.5, 8) * abs(waves).max(-1, keepdims=True)
        return np.where(chance < share, np.where(chance < share / 2, height, -height), waves)
    if kind == "measurement":
        return waves * (1 + between(0.02, 0.2) * (2 * chance - 1))
    if kind == "dropout":
        return waves * (chance >= between(0.05, 0.3))
    return np.where(chance < between(0.08, 0.4), np.roll(waves, round(between(2, 6)), -1), waves)
