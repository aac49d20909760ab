import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edgefault.reference import dsp


@given(st.integers(0, 2**32), st.sampled_from([8, 256, 1024]))
def test_fft_is_close_to_numpys(seed, points):
    rows = np.random.default_rng(seed).integers(-4096, 4097, (3, points))
    re, im = dsp.fft(rows)
    assert np.abs(re + 1j * im - np.fft.fft(rows)).max() < points


@given(st.integers(1, 2**32 - 1))
def test_log2_is_within_its_straight_line_error(value):
    assert 0 <= 16 * np.log2(value) - dsp.log2(value) < 2.4


def test_compand_is_odd_and_never_falls():
    values = dsp.compand(np.arange(-5000, 5001)).astype(int)
    assert (values == -values[::-1]).all()
    assert (np.diff(values) >= 0).all()


def test_cubic_follows_a_sine_between_its_samples():
    samples = np.rint(10_000 * np.sin(np.arange(100) / 10)).astype(np.int64)
    places = np.linspace(1, 97, 500)
    values = dsp.cubic(samples, (places * 65536).astype(np.int64)) / 4
    assert np.abs(values - 10_000 * np.sin(places / 10)).max() < 6


def test_hash_sees_one_changed_value_and_the_order():
    rows = np.zeros((3, 8), np.int8)
    rows[1, 0] = rows[2, 4] = 1
    assert len(set(dsp.hash_rows([rows]))) == 3
