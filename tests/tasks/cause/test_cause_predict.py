"""The shipped model, as users call it."""

import subprocess
import sys
from datetime import datetime

import numpy as np
import pytest

import edgefault
from edgefault import InputError, Recording
from edgefault.data import resample
from edgefault.reference.disturbance import CHANNELS, PRE_TRIGGER_FRAMES, trigger_floor, triggers
from edgefault.simulate.causes.circuit import PEAK_V
from edgefault.simulate.causes.events import simulate_event
from edgefault.simulate.household.draw import Draw
from edgefault.tasks.cause.records import stamped


@pytest.fixture(scope="module")
def model():
    return edgefault.load("cause")


@pytest.fixture(scope="module")
def event():
    return simulate_event(Draw(77, 0), "equipment", 50, 12_800)


def recording(samples, rate_hz=12_800, **more):
    return Recording.from_arrays(dict(zip(CHANNELS, samples.T, strict=False)), rate_hz, name="r", **more)


def test_simulated_files_are_labelled_and_the_answer_says_what_it_was_trained_on(cli, tmp_path):
    assert len(cli("simulate", "cause", "-o", tmp_path, "--count", 18, "--json").json["files"]) == 18
    answers = cli("predict", "cause", tmp_path, "--json").json
    assert sum(answer["file"].endswith(f"_{answer['label']}.cfg") for answer in answers) >= 15
    assert {answer["trained_on"] for answer in answers} == {"simulated"}
    assert cli("evaluate", "cause", tmp_path, "--json").json["records"] == 18


def test_the_score_holds_without_true_times(model):
    scores = model.evaluate(seed=3, effort=0.1)
    assert min(scores[f"{name}accuracy"] for name in ("", "shuffled_time_", "no_time_")) > 0.92
    assert scores["calibration_error"] < 0.05


@pytest.mark.parametrize("rate_hz", [3200, 4096, 12_800, 50_000])
def test_rate_gain_offset_and_time_do_not_change_the_answer(model, event, rate_hz):
    samples = np.column_stack([resample(column, 12_800, rate_hz) for column in event.samples.T])
    samples = samples * [0.01, 0.03, 0.007, -5, -5, -5] + 2048
    for time in (None, datetime(2031, 1, 9, 23)):
        answer = model.predict(recording(samples, rate_hz, start_time=time))
        assert answer["label"] == "equipment"
        assert answer["onset_s"] == pytest.approx(event.onset_s, abs=0.002)
        assert sum(answer["probabilities"].values()) == pytest.approx(1, abs=0.004)


def test_sixty_hertz_short_and_long_records_are_read(model, event):
    onset, cycle = round(event.onset_s * 12_800), 256
    assert model.predict(recording(event.samples, 12_800 * 1.2))["label"] == "equipment"
    assert model.predict(recording(event.samples[onset - 3 * cycle // 2 :]))["label"] == "equipment"
    dead_first = np.vstack([np.zeros((20_000, 6)), event.samples])
    assert model.predict(recording(dead_first))["onset_s"] == pytest.approx(20_000 / 12_800, abs=0.005)


def test_a_steady_record_has_no_cause(model):
    angles = 2 * np.pi * (np.arange(4000)[:, None] * 50.2 / 12_800 - np.arange(3) / 3)
    samples = np.hstack([np.cos(angles)] * 2) + np.random.default_rng(0).normal(0, 0.02, (4000, 6))
    answer = model.predict(recording(samples))
    assert (answer["label"], answer["confidence"]) == ("uncertain", 0)


def test_too_little_confidence_is_uncertain(model, event):
    answer = model.with_settings(temperature=100.0).predict(recording(event.samples))
    assert (answer["label"], answer["likeliest"]) == ("uncertain", "equipment")
    assert 1 / 3 < answer["confidence"] < 0.5


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda e: recording(e.samples[:, :3]), "no channel is known to be ia"),
        (lambda e: recording(e.samples[:900]), "it lasts 70 ms"),
        (lambda e: recording(e.samples[::32], 400), "too slowly"),
        (lambda e: recording(e.samples, 4096), "Check --rate"),
        (lambda e: recording(e.samples * [1, 0, 1, 1, 1, 1]), "vb never changes"),
        (lambda e: recording(np.vstack([0 * e.samples, e.samples[:400]])), "too near its end"),
        (lambda e: recording(np.zeros((700_000, 6), np.int8), 1000), "over 600 s"),
    ],
)
def test_unusable_records_are_refused_with_the_cause(model, event, spoil, words):
    with pytest.raises(InputError, match=f"^r: .*{words}"):
        model.predict(spoil(event))


def test_the_units_own_trigger_and_scale_serve_as_well(model):
    right = []
    for number in range(45):
        kind = model.identity["classes"][number % 3]
        samples = simulate_event(Draw(78, number), kind, 50, 6400).samples
        frames = np.rint(samples * [*[12288 / PEAK_V] * 3, 2, 2, 2]).clip(-32768, 32767).astype(np.int16)
        period = min(range(126, 131), key=lambda n: np.abs(frames[:32, :3] - frames[n : n + 32, :3]).sum())
        if period != 128:  # the record is lengthened by whole cycles below
            continue
        frames = np.vstack([*[frames[:128]] * 6, frames, frames[-128:]])
        if fired := triggers(frames, trigger_floor(16384)):
            waves = frames[fired[0] - PRE_TRIGGER_FRAMES :][:1600]
            right.append(model.reference_decisions(stamped(waves, 0, 0))["label"][0] == number % 3)
    assert len(right) > 20 and np.mean(right) > 0.8


def test_predict_does_not_load_tensorflow_or_the_simulator(tmp_path):
    (file,) = edgefault.write_simulated("cause", tmp_path, count=1)
    script = "import sys, edgefault; edgefault.load('cause').predict(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, file], capture_output=True, text=True, check=True)
    assert not {"tensorflow", "numba", "sklearn", "scipy.signal"} & set(loaded.stdout.split())


def test_every_field_record_gets_an_answer(model, shared):
    reading = {"rate_hz": 4096, "channels": "ia,ib,ic,in,va,vb,vc"}
    assert len(model.predict_all([shared / "data/incipient_cn"], **reading)) == 143
