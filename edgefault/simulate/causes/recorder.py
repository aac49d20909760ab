"""From the circuit's volts and amperes to what a terminal unit or a clip-on fault indicator stores."""

import math
from functools import cache

import numpy as np
import scipy.signal

from edgefault.simulate.household.draw import Draw

RATES_HZ = (4096, 6400, 12_800)
SETTLING_S = 0.002  # left off each end


def record(draw: Draw, waves: np.ndarray, solver_hz: float, rate_hz: float) -> np.ndarray:
    """`waves` has a row per step: three voltages, then three currents."""
    clip_on = draw.chance(0.6)
    band = round(min(rate_hz * draw(0.3, 0.6) / solver_hz, 0.4), 2)
    filtered = scipy.signal.lfilter(*_low_pass(band), waves.T)
    # Clip-on sensors keep time by radio, each with its own error.
    skews_s = np.tile([draw.normal(4e-5 if clip_on else 2e-6) for _ in range(3)], 2)

    times_s = np.arange(SETTLING_S, len(waves) / solver_hz - SETTLING_S, 1 / rate_hz)
    steps = np.arange(len(waves))
    sampled = np.array(
        [np.interp((times_s + s) * solver_hz, steps, row) for s, row in zip(skews_s, filtered, strict=True)]
    )
    volts, amperes = sampled[:3], sampled[3:]
    volts = _field_sensors(draw, volts, rate_hz) if clip_on else volts * _gains(draw, 0.005)
    volts = volts + _noise(draw, volts) * np.abs(volts).max(axis=1, keepdims=True) * draw.log(3e-4, 6e-3)
    amperes = amperes * _gains(draw, 0.02 if clip_on else 0.005) * (1 if draw.chance(0.7) else -1)
    if clip_on:
        amperes = _coils(draw, amperes, rate_hz)
    amperes = amperes + _noise(draw, amperes) * draw.log(0.05, 1.0)
    order = [0, 1, 2] if draw.chance(0.7) else [0, 2, 1]
    return np.vstack([volts[order], amperes[order]]).T


@cache
def _low_pass(share_of_rate: float) -> tuple[np.ndarray, np.ndarray]:
    return scipy.signal.butter(2, 2 * share_of_rate)


def _field_sensors(draw: Draw, volts: np.ndarray, rate_hz: float) -> np.ndarray:
    """A plate under each conductor sees its neighbours too, has its own gain, and passes a narrow band."""
    coupling = np.eye(3) + draw(0, 0.4) * draw.generator.uniform(0, 1, (3, 3)) * (1 - np.eye(3))
    if draw.chance(0.08):  # so far from earth that they see little but the other conductors
        coupling = coupling @ (np.eye(3) - draw(0.7, 1) / 3)
    fields, band_hz = coupling @ volts, draw.log(150, 3000)
    for row in fields:
        kept = math.exp(-2 * math.pi * band_hz * draw.log(0.6, 1.6) / rate_hz)
        row[:] = scipy.signal.lfilter([1 - kept], [1, -kept], row, zi=kept * row[:1])[0]
    fields = _without_dc(fields, draw.log(0.3, 6), rate_hz) * _gains(draw, 0.35)
    return fields + np.abs(fields).max() * (_gains(draw, 0.01) - 1)


def _coils(draw: Draw, amperes: np.ndarray, rate_hz: float) -> np.ndarray:
    """An integrating coil clips, and a spike that it cannot follow leaves an offset that dies away."""
    corner_hz = draw.log(0.3, 4)
    if draw.chance(0.25):
        limit = np.abs(np.diff(amperes)).max() * draw(0.5, 1)
        lost = np.diff(amperes, prepend=amperes[:, :1])
        lost -= np.clip(lost, -limit, limit)
        amperes = amperes - scipy.signal.lfilter(
            [draw(0, 1)], [1, 2 * math.pi * corner_hz / rate_hz - 1], lost
        )
    limit_a = draw.log(700, 3000)
    if draw.chance(0.4):  # overdriven, it takes a long time to come back
        excess = amperes - np.clip(amperes, -limit_a, limit_a)
        amperes = amperes - scipy.signal.lfilter([draw.log(10, 300) / rate_hz], [1, 8 / rate_hz - 1], excess)
    return np.clip(_without_dc(amperes, corner_hz, rate_hz), -limit_a, limit_a)


def _without_dc(rows: np.ndarray, corner_hz: float, rate_hz: float) -> np.ndarray:
    leak = 2 * math.pi * corner_hz / rate_hz
    drift = scipy.signal.lfilter([leak], [1, leak - 1], rows)
    # The filter has been running for long before the record, so its start leaves no offset.
    start = drift[:, : round(rate_hz / 55)].mean(axis=1, keepdims=True)
    return rows - drift + start * (1 - leak) ** np.arange(rows.shape[1])


def _gains(draw: Draw, spread: float) -> np.ndarray:
    return np.exp(spread * draw.generator.standard_normal((3, 1)))


def _noise(draw: Draw, like: np.ndarray) -> np.ndarray:
    return draw.generator.standard_normal(like.shape)
