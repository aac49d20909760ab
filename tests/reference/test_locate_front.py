import numpy as np

from edgefault.reference.disturbance import (
    CYCLE_FRAMES,
    NOMINAL_COUNTS,
    NOMINAL_STEP,
    RECORD_FRAMES,
    tracked_step,
)
from edgefault.reference.locate.front import pooled_steps


def record(frequency, noise_share, seed):
    turns = frequency * np.arange(RECORD_FRAMES)[:, None] / CYCLE_FRAMES - np.arange(6) / 3 + seed / 7
    noise = np.random.default_rng(seed).normal(0, noise_share, turns.shape)
    return np.clip(NOMINAL_COUNTS * (np.cos(2 * np.pi * turns) + noise), -32768, 32767).astype(np.int16)


def test_noisy_meters_find_the_mains_period_better_together():
    events = [[record(1.003, 0.3, 5 * event + meter) for meter in range(5)] for event in range(40)]
    alone = np.array([[tracked_step(each) for each in event] for event in events])
    together = np.array([pooled_steps(event) for event in events])
    alone_error, error = (abs(steps - NOMINAL_STEP / 1.003).mean() for steps in (alone, together))
    assert error < 0.6 * alone_error


def test_a_meter_whose_clock_is_off_keeps_its_own_period():
    frequencies = np.array([1, 1, 1.005, 1, 1])
    steps = pooled_steps([record(frequency, 0.007, seed) for seed, frequency in enumerate(frequencies)])
    assert abs(steps * frequencies / NOMINAL_STEP - 1).max() < 0.0005


def test_a_missing_meter_has_no_say():
    noisy = record(1.015, 0.3, 0)
    assert pooled_steps([noisy, 0 * noisy]) == [tracked_step(noisy), NOMINAL_STEP]
    assert pooled_steps([0 * noisy]) == [NOMINAL_STEP]
