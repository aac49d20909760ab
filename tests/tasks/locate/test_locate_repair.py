import numpy as np
import pytest

from edgefault.simulate.feeder.sensors import with_noise
from edgefault.tasks.locate.repair import repaired


def fault_current(cycle=128):
    """Five cycles of load, then twenty times as much, with a decaying offset."""
    cycles = np.arange(-5 * cycle, 5 * cycle) / cycle
    fault = 2000 * (np.exp(-abs(cycles)) - np.cos(2 * np.pi * cycles)) * (cycles > 0)
    return 100 * np.sin(2 * np.pi * cycles) + fault + np.random.default_rng(0).normal(0, 2, len(cycles))


@pytest.mark.parametrize("cycle", [64, 128, 256])
@pytest.mark.parametrize("noise", ["pulse", "dropout"])
def test_pulses_and_lost_samples_are_bridged(noise, cycle):
    sound = fault_current(cycle)
    damaged = with_noise(sound, noise, 20, np.random.default_rng(1))
    assert (repaired(damaged, cycle) - sound).std() < 0.1 * (damaged - sound).std()


def test_a_fault_s_own_spikes_and_zeros_stay():
    signal = fault_current()
    signal[700::64], signal[1100:] = 9000, 0
    assert repaired(signal, 128) is signal


def test_an_open_breaker_stays_open_in_a_damaged_record():
    signal = with_noise(fault_current(), "dropout", 5, np.random.default_rng(1))
    signal[900:1100] = 0
    mended = repaired(signal, 128)
    assert mended[:850].all() and mended[1150:].all() and not mended[900:1100].any()


@pytest.mark.parametrize(
    "signal",
    [
        np.zeros(1280),
        np.rint(fault_current() / 40),
        with_noise(fault_current(), "gaussian", 5, np.random.default_rng(1)),
    ],
    ids=["dead", "coarse", "gaussian"],
)
def test_what_has_no_bad_samples_is_left_alone(signal):
    assert repaired(signal, 128) is signal
