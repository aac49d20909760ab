from dataclasses import replace

import numpy as np
import pytest
import soundfile

import edgefault
from edgefault.data.adc import Adc
from edgefault.simulate.household import scenes
from edgefault.simulate.household.draw import Draw

MODEL = edgefault.load("arc")
RATE_HZ = 100_000


def sine(seconds=0.2, hertz=50, rate_hz=RATE_HZ):
    return 10 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate_hz)) / rate_hz + 1)


def heater_arc(rate_hz=RATE_HZ):
    draw, adc = Draw(4), Adc(rate_hz, 128.0)
    scene = replace(scenes.steady(draw, 50, "water_heater"), seconds=1.2)
    return scenes.capture(draw, scene, adc).samples * adc.step_a, scene.onset_s


def test_an_arc_trips_after_its_onset_and_the_time_before_does_not():
    amperes, onset_s = heater_arc()
    answer = MODEL.predict(amperes, rate_hz=RATE_HZ)
    assert (answer["label"], answer["cause"], answer["trained_on"]) == ("arc", "series", "simulated")
    assert 0 < answer["trip_s"] - onset_s < 0.25
    before = MODEL.predict(amperes[: round(onset_s * RATE_HZ)], rate_hz=RATE_HZ)
    assert (before["label"], before["trip_s"]) == ("normal", None)
    assert min(answer["confidence"], before["confidence"]) > 0.8


def test_a_capture_of_an_arc_too_short_to_trip_is_not_confidently_normal():
    answer = MODEL.predict(heater_arc()[0][-4000:], rate_hz=RATE_HZ)
    assert (answer["label"], answer["flagged_windows"]) == ("normal", 1)
    assert answer["confidence"] < 0.5


def test_formats_and_a_faster_rate_give_the_same_trip(cli, tmp_path):
    amperes, _ = heater_arc(250_000)
    for name in ("a.wav", "a.flac"):
        soundfile.write(tmp_path / name, amperes / 64, 250_000, "PCM_24")
    np.savetxt(tmp_path / "a.csv", amperes / 64, fmt="%.7f")
    answers = cli("predict", "arc", tmp_path, "--rate", 250_000, "--scale", 64, "--json").json
    assert [answer["trip_s"] for answer in answers] == [MODEL.predict(amperes, rate_hz=250_000)["trip_s"]] * 3
    assert answers[0]["label"] == "arc"


def test_a_long_recording_goes_through_the_c_with_the_same_answer():
    amperes, _ = heater_arc()
    short, compiled = edgefault.load("arc"), edgefault.load("arc")
    assert compiled.pipeline.is_worth_compiling(10**6)
    assert compiled.predict(amperes, rate_hz=RATE_HZ) == short.predict(amperes, rate_hz=RATE_HZ)
    assert "native" in vars(compiled.pipeline)
    assert "native" not in vars(short.pipeline)


@pytest.mark.parametrize(
    ("values", "rate_hz", "cause"),
    [
        (sine(rate_hz=10_000), 10_000, "too slowly"),
        (sine(0.039), RATE_HZ, "shorter than one window"),
        (sine(hertz=60), RATE_HZ, "about 60 Hz"),
        (sine(0.04, 60), RATE_HZ, "about 60 Hz"),
        (np.where(np.abs(sine(0.06, 60)) > 9, sine(0.06, 60), 0), RATE_HZ, "Hz, but this model is for 50"),
        (np.r_[np.zeros(450_000), sine(1, 60)], RATE_HZ, "another frequency"),
        (np.r_[sine(), np.nan, sine()], RATE_HZ, "NaN"),
        ((sine() * 100).astype(np.int16), RATE_HZ, "scale is unknown"),
    ],
)
def test_bad_input_is_refused_with_its_cause(values, rate_hz, cause):
    with pytest.raises(edgefault.InputError, match=cause):
        MODEL.predict(values, rate_hz=rate_hz)


@pytest.mark.parametrize(
    "values", [sine(hertz=49), sine(2, 51), np.zeros(4000), sine() * np.exp(-np.arange(20_000) / 300)]
)
def test_drift_silence_and_a_lone_transient_are_not_the_wrong_mains(values):
    assert MODEL.predict(values, rate_hz=RATE_HZ)["label"] == "normal"


def test_a_folder_with_a_bad_file_is_refused_unless_asked(cli, tmp_path):
    soundfile.write(tmp_path / "good.wav", sine() / 20, RATE_HZ)
    soundfile.write(tmp_path / "slow.wav", sine() / 20, 8000)
    refused = cli("predict", "arc", tmp_path, "--scale", 20, "--json")
    assert (refused.code, refused.out) == (2, "")
    assert "slow.wav: it is sampled at 8000 Hz" in refused.err
    assert len(cli("predict", "arc", tmp_path, "--scale", 20, "--skip-unusable", "--json").json) == 1


def test_real_appliances_are_not_flagged(shared):
    scores = MODEL.evaluate(shared / "data/normal_aku_250k")
    assert (scores["data"], scores["windows"], scores["false_trips"]) == ("recorded", 219, [])
    assert scores["accuracy"] >= 0.99
