"""From line current to ADC samples."""

import math

import numpy as np
import scipy.signal
import soxr

from edgefault.data.adc import Adc
from edgefault.simulate.household.circuit import white_noise
from edgefault.simulate.household.draw import Draw

_SLOWEST_SOLVER_HZ = 40_000


def oversampling(adc: Adc) -> int:
    return max(2, math.ceil(_SLOWEST_SOLVER_HZ / adc.rate_hz))


def design_sensor(draw: Draw, adc: Adc, amperes: np.ndarray) -> np.ndarray:
    """The sensor that a model specifies, with the errors of the test conditions. `amperes` is oversampled."""
    sampled = _anti_alias(adc, amperes, adc.anti_alias_hz, adc.anti_alias_order)
    return adc.digitise(_with_errors(draw, adc, sampled, draw(40, 60)))


def any_sensor(draw: Draw, adc: Adc, amperes: np.ndarray) -> np.ndarray:
    """Also what recordings come through: probes, oscilloscopes and meters, resampled on the host."""
    peak_a = float(np.abs(amperes).max()) + 0.05
    is_small = peak_a < 2  # an instrument's faults are fixed in amperes, so they matter most here
    if draw.chance(0.5 if is_small else 0.3):
        amperes = amperes + _interference(draw, len(amperes), adc.rate_hz * oversampling(adc), peak_a)
    if draw.chance(0.25 if is_small else 0.55):
        return design_sensor(draw, adc, amperes)
    if draw.chance(0.25):
        # An 8-bit oscilloscope on too coarse a range.
        step_a = peak_a * draw.log(0.005, 0.25)
        amperes = (
            np.round(amperes / step_a + _noise(draw, len(amperes)) * draw.log(0.1, 0.8) + draw(0, 1)) * step_a
        )
    if draw.chance(0.6):
        sampled = soxr.resample(np.pad(amperes, 64 * oversampling(adc), "edge"), oversampling(adc), 1)[64:-64]
    else:
        sampled = _anti_alias(adc, amperes, adc.rate_hz * draw.log(0.1, 0.9), draw.integer(1, 4))
    if draw.chance(0.3):  # a current transformer passes no DC
        droop = 1 - 2 * math.pi * draw.log(0.1, 5) / adc.rate_hz
        sampled = scipy.signal.lfilter([1, -1], [1, -droop], sampled)
    if draw.chance(0.8 if is_small else 0.4):  # a noise floor that does not shrink with the load
        sampled = sampled + _noise(draw, len(sampled)) * draw.log(0.003, 0.05)
    if draw.chance(0.6 if peak_a > 3 * np.abs(amperes[len(amperes) // 2 :]).max() else 0.2):  # inrush clips
        limit_a = peak_a * draw(0.3, 1)
        sampled = np.clip(sampled, -limit_a, limit_a)
    sampled = _with_errors(draw, adc, sampled, draw(30, 75))
    if draw.chance(0.3):
        step_a = draw.log(0.005, 0.1)
        sampled = np.round(sampled / step_a) * step_a
    return adc.digitise(sampled)


def _noise(draw: Draw, count: int) -> np.ndarray:
    table = white_noise()
    if count > len(table) // 4:
        return draw.generator.standard_normal(count, np.float32)
    return table[draw.integer(0, len(table) - count) :][:count]


def _anti_alias(adc: Adc, amperes: np.ndarray, corner_hz: float, order: int) -> np.ndarray:
    factor = oversampling(adc)
    numerator, denominator = scipy.signal.butter(order, corner_hz, fs=adc.rate_hz * factor)
    at_rest = scipy.signal.lfilter_zi(numerator, denominator) * amperes[0]
    return scipy.signal.lfilter(numerator, denominator, amperes, zi=at_rest)[0][::factor]


def _with_errors(draw: Draw, adc: Adc, amperes: np.ndarray, snr_db: float) -> np.ndarray:
    gain = draw(0.97, 1.03) * (1 if draw.chance(0.5) else -1)
    noise_a = math.hypot(float(amperes.std()) * 10 ** (-snr_db / 20), adc.step_a / 2)
    return amperes * gain + draw.normal(0.3) + _noise(draw, len(amperes)) * noise_a


def _interference(draw: Draw, count: int, rate_hz: int, peak_a: float) -> np.ndarray:
    """Stray pulses that ring, picked up from elsewhere: at random, or beating against the mains."""
    gap = rate_hz / draw.log(10, 150)
    starts = np.cumsum(draw.generator.gamma(shape := draw.log(1, 300), gap / shape, int(count / gap) + 1))
    starts = starts[starts < count].astype(int)
    decay_s = draw.log(3e-5, 1.5e-3) if draw.chance(0.4) else draw(2e-4, 1.2e-3)
    t = np.arange(1, math.ceil(5 * decay_s * rate_hz)) / rate_hz
    ring_hz = draw.log(500, rate_hz / 4) if draw.chance(0.3) else 0.0
    pulse = (
        np.exp(-t / decay_s)
        * -np.expm1(-t / (decay_s * draw.log(0.02, 0.5)))
        * np.cos(2 * np.pi * ring_hz * t)
    )
    size_a = min(draw.log(0.08, 0.8), 3 * peak_a) if draw.chance(0.6) else peak_a * draw.log(0.01, 0.2)
    steadiness = draw(0.6, 1) if draw.chance(0.5) else 0.0
    stray = np.zeros(count + len(pulse), np.float32)
    for start in starts:
        stray[start : start + len(pulse)] += pulse * (steadiness + draw.normal(1 - steadiness))
    return stray[:count] * (size_a / np.abs(pulse).max())
