import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgefault.reference.cause.maps import COMPACT_CHANNELS, Front
from edgefault.reference.cause.window import CYCLE_POINTS, WAVE_FRAMES, window_of
from edgefault.tasks.cause.records import stamped


def earth_fault(onset=500, hz=50.0):
    frames = np.arange(WAVE_FRAMES)[:, None]
    angles = 2 * np.pi * (frames * hz / 6400 - np.arange(3) / 3) - 2 * np.pi * onset * hz / 6400
    volts, amperes, after = 12000 * np.cos(angles), 2000 * np.cos(angles - 0.4), frames >= onset
    volts = volts - 0.8 * volts[:, :1] * after
    amperes[:, :1] += 6000 * np.cos(angles[:, :1]) * after
    return np.hstack([volts, amperes])


def map_of(waves, month=0, hour=0, /, **front):
    return Front(**front).map_of(window_of(stamped(np.rint(waves).astype(np.int16), month, hour))).astype(int)


@given(st.integers(430, 620), st.floats(49, 51))
def test_the_window_is_82_points_a_cycle_with_the_onset_after_three(onset, hz):
    window = window_of(stamped(earth_fault(onset, hz).astype(np.int16), 0, 0))
    assert abs(window.onset_frame - onset) <= 6
    cycles = window.grid[:, 1].reshape(10, CYCLE_POINTS)
    assert np.abs(cycles[0]).max() == pytest.approx(1024, abs=10)
    assert np.abs(cycles[9] - cycles[4]).max() < 25
    assert np.abs(cycles[3]).max() > 1400 > 1100 > np.abs(cycles[2, :-4]).max()


@given(st.permutations(range(3)), st.sampled_from([-1, 1]), st.sampled_from([-1, 0.3]))
def test_the_compact_map_knows_no_phase_polarity_or_gain(phases, polarity, current_gain):
    gains = polarity * np.array([0.6, 1.3, 0.9, *[current_gain] * 3])
    other = (earth_fault() * gains)[:, [*phases, *(3 + phase for phase in phases)]]
    assert np.abs(map_of(other) - map_of(earth_fault())).max() <= 3


def test_the_compact_map_shows_an_earth_fault():
    before, after = (
        dict(zip(COMPACT_CHANNELS, cell, strict=True)) for cell in map_of(earth_fault())[[1, 8], 4]
    )
    assert abs(before["lowest_voltage"]) <= 1 and before["added_residual_voltage"] <= 1
    assert after["lowest_voltage"] == pytest.approx(-0.8 * 652 / 8, abs=2)
    assert after["highest_voltage"] == pytest.approx(0.562 * 652 / 8, abs=2)
    assert after["its_share_of_the_most"] > 115 and after["line_voltage_change"] <= 2


def test_the_papers_map_is_z_scored():
    found = map_of(earth_fault(), 6, 11, compact=False)
    assert found.shape == (40, 40, 11)
    assert found[..., :9].std(axis=(0, 1)) == pytest.approx([32] * 9, abs=1.5)
    assert np.abs(found[..., :9].mean(axis=(0, 1))).max() < 1
    assert found[0, 0, 9:].tolist() == [60, 60]


@pytest.mark.parametrize("compact", [True, False])
def test_every_time_has_its_own_stamp_and_none_is_that_of_no_time(compact):
    front = Front(compact)
    stamps = {front.stamp(month, hour).tobytes() for month in range(1, 13) for hour in range(24)}
    assert len(stamps | {front.stamp(0, 5).tobytes()}) == 12 * 24 + 1
    assert not front.stamp(0, 5).any()


@pytest.mark.parametrize("name", ["power", "month", "hour"])
def test_an_ablation_zeroes_its_channels_alone(name):
    whole, ablated = map_of(earth_fault(), 2, 4), map_of(earth_fault(), 2, 4, **{name: False})
    chosen = np.array(COMPACT_CHANNELS) == name
    assert whole[..., chosen].any() and not ablated[..., chosen].any()
    assert np.array_equal(whole[..., ~chosen], ablated[..., ~chosen])
