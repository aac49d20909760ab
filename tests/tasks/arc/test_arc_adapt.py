from dataclasses import replace

import numpy as np
import pytest

import edgefault
from edgefault.api.adapt import ArcsLostError
from edgefault.data import Labelled, Recording
from edgefault.simulate.household import scenes
from edgefault.simulate.household.draw import Draw
from edgefault.simulate.household.elements import Valve
from edgefault.simulate.household.faults import with_series_arc
from edgefault.simulate.household.imposed import with_imposed_arc

MODEL = edgefault.load("arc")
ADC = MODEL.specification.front.adc
ONSET_S, LIMIT_S = 1.0, 0.35  # the standard's time at 8 A
# Unlike any in training: a welder's own arc behind its choke, and a dimmer that fires at random.
WELDER = ("inductor", 8, {"valve": Valve.BRIDGE, "knee_v": 70, "start_v": 190, "wander": 0.3, "noise": 0.05})
STROBE = ("dimmer", 5, {"valve": Valve.LEADING_EDGE, "firing": 0.4, "firing_jitter": 0.08})


def recorded(name, amperes, changes, run, *, arc=False):
    draw = Draw(99, 1, run)
    mains = scenes.random_mains(draw, 50, 230)
    branch = replace(scenes.appliance(Draw(99, 0), mains, name, amperes), **changes)
    branch = with_series_arc(draw, mains, branch, ONSET_S) if arc else branch
    current = scenes.capture(draw, scenes.Scene(mains, [branch], name, 3.0), ADC).samples * ADC.step_a
    return Recording.from_arrays({"current": current}, ADC.rate_hz, name=f"run{run}", mains_hz=50)


def test_a_nuisance_stops_tripping_and_its_arcs_still_trip(cli, tmp_path):
    for run in range(3):
        np.save(tmp_path / f"welder{run}.npy", recorded(*WELDER, run).signal("current"))
    output = tmp_path / "out" / "adapted.efm"
    output.parent.mkdir()
    reading = ["--rate", ADC.rate_hz, "--scale", 1]
    assert cli("adapt", "arc", tmp_path, "-o", output, "--trials", 1, *reading, "--json").json["adapted"]

    adapted, later = edgefault.load(output), [recorded(*WELDER, run) for run in range(10, 16)]
    assert sum(MODEL.predict(recording)["label"] == "arc" for recording in later) >= 3
    assert {adapted.predict(recording)["label"] for recording in later} == {"normal"}
    for run in range(10, 16):
        assert 0 < adapted.predict(recorded(*WELDER, run, arc=True))["trip_s"] - ONSET_S <= LIMIT_S
    signal = adapted.specification.signal_of(later[0])
    assert adapted.pipeline.native.run(signal) == adapted.reference_decisions(signal).tobytes()
    assert adapted.identity["hash"] != MODEL.identity["hash"]


def test_an_appliance_that_would_hide_its_own_arcs_is_refused():
    with pytest.raises(ArcsLostError, match="arcs laid on its own current"):
        edgefault.adapt(MODEL, recorded(*STROBE, 0), trials=2)


def test_an_arc_given_as_normal_is_refused_and_nothing_is_written(cli, tmp_path):
    np.save(tmp_path / "a.npy", recorded("water_heater", 8, {}, 0, arc=True).signal("current"))
    finished = cli(
        "adapt", "arc", tmp_path / "a.npy", "-o", tmp_path / "a.efm", "--rate", ADC.rate_hz, "--scale", 1
    )
    assert finished.code == 1
    assert "too like an arc" in finished.out
    assert not (tmp_path / "a.efm").exists()


def test_a_harmless_appliance_and_arcs_alone_are_refused():
    heater = recorded("water_heater", 8, {}, 0)
    with pytest.raises(edgefault.InputError, match="nothing to adapt"):
        edgefault.adapt(MODEL, heater)
    with pytest.raises(edgefault.InputError, match="running normally"):
        edgefault.adapt(MODEL, Labelled(heater, "arc"))


@pytest.mark.parametrize("hertz", [49.3, 50.4])
def test_an_imposed_arc_keeps_to_the_zeros_of_a_short_recording(hertz):
    plain = 10 * np.sin(2 * np.pi * hertz * np.arange(20_000) / 20_000 + 1)
    arcing = with_imposed_arc(Draw(0), plain[:4000], 20_000, 50, 230, 0.5, 1.0)
    np.testing.assert_allclose(arcing[:9000], plain[:9000], atol=0.6)
    is_rising = (plain * np.gradient(plain) > 0) & (np.arange(20_000) > 10_400)
    shoulder, crest = (is_rising & (abs(abs(plain) - level) < 0.4) for level in (0.7, 9.6))
    assert np.median(abs(arcing[shoulder])) < 0.2 < 7 < np.median(abs(arcing[crest]))
