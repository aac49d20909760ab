import numpy as np
import pytest

from edgefault.reference.arc.cycle import NOMINAL_PERIOD
from edgefault.reference.arc.front import Front, track
from edgefault.reference.arc.inputs import input_shapes, make_inputs
from edgefault.reference.arc.trip import SERIES_LIMITS_S, Cause, Trip, run_trip

FRONT = Front(10_000, 50, 128.0, raw_window=False)


def sine(front, amperes, hertz=50, seconds=1.0):
    ticks = np.arange(round(seconds * front.rate_hz))
    return amperes * np.sqrt(2) * np.sin(2 * np.pi * hertz * ticks / front.rate_hz + 0.3)


def decide(amperes, flagged_from_s=np.inf, flagged_to_s=np.inf, front=FRONT, mains_v=230, score=100):
    """The trip's time and cause, with the network's flags given."""
    samples = front.adc.digitise(amperes)
    tracked, ends_s = track(front, samples), front.decision_ends(len(samples)) / front.rate_hz
    rms = make_inputs(front, tracked, slice(None))[1]
    flagged = (ends_s > flagged_from_s) & (ends_s <= flagged_to_s)
    cause = run_trip(Trip.for_mains(front, mains_v, 0.1), front, tracked, np.where(flagged, score, -50), rms)[
        2
    ]
    return ends_s[np.argmax(cause > 0)], cause[-1]


@pytest.mark.parametrize("rate_hz", [5000, 7680, 44_100, 100_000])
@pytest.mark.parametrize("error", [-0.02, 0.003, 0.02])
def test_the_period_is_tracked_so_that_a_steady_load_shows_no_change(rate_hz, error):
    front = Front(rate_hz, 60, 128.0, raw_window=False)
    tracked = track(front, front.adc.digitise(sine(front, 8, 60 * (1 + error), 0.4)))
    assert tracked.period[-1] / NOMINAL_PERIOD == pytest.approx(1 / (1 + error), abs=5e-4)
    (time, _, _), rms = make_inputs(front, tracked, slice(-1, None))
    assert time[..., 2].max() <= -96 + 16, "the change stays near its floor"
    assert rms[0] * front.adc.step_a == pytest.approx(8, rel=0.01)


@pytest.mark.parametrize("raw_window", [False, True])
def test_inputs_are_blind_to_gain_and_offset(raw_window):
    front = Front(100_000, 50, 128.0, raw_window)
    wave = np.where(np.abs(sine(front, 1, seconds=0.1)) < 0.4, 0, sine(front, 1, seconds=0.1))
    weak, strong = (
        make_inputs(front, track(front, front.adc.digitise(signal)), slice(None))[0]
        for signal in (wave * 10, 3 + wave * 40)
    )
    assert [x.shape[2:] for x in weak] == list(input_shapes(front).values())
    assert np.abs(weak[0][..., 0].astype(int) - strong[0][..., 0]).max() <= 4


def test_two_cycles_give_one_decision_and_each_half_cycle_another():
    front = Front(5000, 60, 128.0, raw_window=False)
    assert [len(front.decision_ends(samples)) for samples in (165, 166, 5000)] == [0, 1, 117]


@pytest.mark.parametrize(("mains_v", "hertz"), [(230, 50), (230, 60), (120, 60)])
def test_a_flagged_running_load_trips_in_half_the_limit_and_a_closing_one_in_the_limit(mains_v, hertz):
    front = Front(10_000, hertz, 128.0, raw_window=False)
    for amperes, limit_s in SERIES_LIMITS_S[mains_v].items():
        running = sine(front, amperes, hertz, 2.0)
        closing = running * (np.arange(len(running)) >= 7000)
        for current, allowed_s in ((running, limit_s / 2), (closing, limit_s)):
            trip_s, cause = decide(current, 0.7, front=front, mains_v=mains_v)
            assert cause in (Cause.SERIES, Cause.PARALLEL)
            assert 0 < trip_s - 0.7 < allowed_s


def test_flags_on_a_small_current_or_on_a_brief_inrush_do_not_trip():
    assert decide(sine(FRONT, 0.8, seconds=3), 0)[1] == Cause.NONE
    inrush = sine(FRONT, 35) * (np.arange(10_000) >= 5000)
    assert decide(inrush, 0.5, 0.56)[1] == Cause.NONE


def test_doubtful_windows_never_add_up_to_a_trip():
    assert decide(sine(FRONT, 10, seconds=3), 0, score=10)[1] == Cause.NONE


def test_for_two_seconds_after_a_rise_only_sure_windows_trip():
    current = sine(FRONT, 6, seconds=4.5) * np.where(np.arange(45_000) < 10_000, 1, 1.4)
    assert decide(current, 1.5, 2.5, score=38)[1] == Cause.NONE
    assert decide(current, 1.5, 2.5, score=100)[1] == Cause.SERIES
    assert decide(current, 3.8, score=38)[1] == Cause.SERIES


def test_a_current_beyond_any_inrush_trips_without_the_network():
    assert [decide(sine(FRONT, amperes))[1] for amperes in (150, 300)] == [Cause.NONE, Cause.PARALLEL]


def test_heavy_pulses_with_shoulders_trip_without_the_network():
    heavy = sine(FRONT, 100)
    trip_s, cause = decide(np.where(np.abs(heavy) < 90, 0, heavy))
    assert cause == Cause.PARALLEL
    assert trip_s <= 0.08
    assert decide(heavy)[1] == Cause.NONE, "a stalled motor"
    assert decide(np.where(heavy < 90, 0, heavy))[1] == Cause.NONE, "a transformer's inrush"


@pytest.mark.parametrize("hertz", [45, 60])
@pytest.mark.parametrize("flagged_from_s", [0, np.inf])
def test_another_mains_frequency_is_named_whatever_the_network_makes_of_it(hertz, flagged_from_s):
    assert decide(sine(FRONT, 20, hertz), flagged_from_s)[1] == Cause.WRONG_MAINS


@pytest.mark.parametrize("hertz", [49.1, 50, 50.7])
def test_a_shoulder_that_repeats_exactly_still_differs_from_the_usual_cycle(hertz):
    small = sine(FRONT, 2.5, hertz, 1.5)
    arcing = (np.abs(small) < 1.5) & (np.arange(len(small)) > 12_000)
    tracked = track(FRONT, FRONT.adc.digitise(3 * small + np.where(arcing, 0, small)))
    before, during = make_inputs(FRONT, tracked, np.array([110, 140]))[0][0][:, 0].astype(int)
    assert np.abs(before[:, 4]).max() <= 10
    assert np.abs(during[:, 4]).max() >= 45
