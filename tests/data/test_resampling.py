import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgefault.data import resample, resample_blocks

RATES_HZ = st.sampled_from([4096, 5000, 6400, 15360, 30707.244, 100_000, 250_000])


def mains(samples, rate_hz, phase):
    return 3 + 10 * np.sin(2 * np.pi * 50 * np.arange(samples) / rate_hz + phase)


@given(RATES_HZ, RATES_HZ, st.floats(0, 6.3))
def test_two_cycles_that_start_mid_wave_have_no_transient(from_hz, to_hz, phase):
    samples = round(0.04 * from_hz)
    output = resample(mains(samples, from_hz, phase), from_hz, to_hz)
    assert len(output) == round(samples * to_hz / from_hz)
    np.testing.assert_allclose(output, mains(len(output), to_hz, phase), atol=0.06)


def test_what_is_above_the_new_band_is_removed_up_to_the_ends():
    noisy = mains(10_000, 250_000, 1) + np.cos(2 * np.pi * 40_000 * np.arange(10_000) / 250_000)
    np.testing.assert_allclose(resample(noisy, 250_000, 5000), mains(200, 5000, 1), atol=0.1)


@given(RATES_HZ, RATES_HZ, st.lists(st.integers(0, 9000), max_size=6))
def test_blocks_give_what_the_whole_gives(from_hz, to_hz, cuts):
    values = np.random.default_rng(0).normal(size=9000)
    pieces = list(resample_blocks(np.split(values, sorted(cuts)), from_hz, to_hz))
    np.testing.assert_allclose(np.concatenate(pieces), resample(values, from_hz, to_hz), atol=1e-6)


@pytest.mark.parametrize("samples", [0, 1, 2, 7])
def test_a_few_samples(samples):
    np.testing.assert_allclose(resample(np.ones(samples), 5000, 10_000), np.ones(2 * samples), atol=1e-5)
