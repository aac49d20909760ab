"""The shipped models on recordings, as users would give them."""

import csv
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import edgefault
from edgefault.data import Recording, resample, write_comtrade
from edgefault.errors import InputError
from edgefault.reference.disturbance import CHANNELS
from edgefault.simulate.feeder.circuit import Circuit
from edgefault.simulate.feeder.events import Event
from edgefault.simulate.feeder.sensors import NOISES, with_noise
from edgefault.simulate.feeder.transients import ONSET_FRAME, Transients

ONE, FIVE = edgefault.load("locate"), edgefault.load("locate-5")
BUSES = ["1", "6", "12", "23", "29"]
FAULT = Event("line_to_ground", 15, 3, phase=1, angle=1.0)  # on section 16-17


def waves_of(event=FAULT, model=FIVE, **changes):
    site = model.specification.setup.site
    (waves,) = Transients(Circuit(site.feeder, replace(site.state, **changes)), site.meters).waveforms(
        [event]
    )
    return waves + np.random.default_rng(0).normal(0, 0.5 + 0.005 * waves.std(-1, keepdims=True), waves.shape)


def recording(waves, rate_hz=6400, **more):
    return Recording.from_arrays(dict(zip(CHANNELS, waves, strict=True)), rate_hz, **more)


def by_bus(waves, **more):
    return {bus: recording(meter, **more) for bus, meter in zip(BUSES, waves, strict=True)}


@pytest.fixture
def event_folder(tmp_path):
    for number, (bus, waves) in enumerate(zip(BUSES, waves_of(), strict=True)):
        write_comtrade(recording(waves, station=f"Bus {bus}"), tmp_path / f"relay{4 - number}.cfg")
    return tmp_path


@pytest.mark.parametrize(
    ("event", "phases", "section"),
    [
        (FAULT, "B", "16-17"),
        (Event("line_to_line", 22, 10, phase=1), "AC", "23-24"),
        (Event("two_phase_to_ground", 33, 1, phase=2), "AB", "9-15"),
        (Event("three_phase", 18, 0.5), "ABC", "19-20"),
        (Event("open_conductor", 26, phase=2), "C", "27-28"),
        (Event("line_to_line", 18, 2, lasts_cycles=0.4), "BC", "19-20"),
    ],
)
def test_five_meters_give_type_phases_and_section(event, phases, section):
    answer = FIVE.predict(by_bus(waves_of(event)))
    assert (answer["label"], answer["phases"], answer["sections"][0]["section"]) == (
        event.kind,
        phases,
        section,
    )
    assert answer["onset_s"] == pytest.approx(ONSET_FRAME / 6400, abs=0.005)


@pytest.mark.parametrize(
    "event", [Event("quiet", 1), Event("load_step", 17, 300 + 150j), Event("capacitor_switching", 29, 200)]
)
def test_a_normal_event_stops_at_the_first_stage(event):
    answer = FIVE.predict(by_bus(waves_of(event)))
    assert (answer["label"], answer["section"], answer["sections"]) == ("normal", None, [])


@pytest.mark.parametrize("model", [ONE, FIVE])
def test_a_breaker_that_opens_on_load_is_no_fault(model):
    waves = waves_of(Event("quiet", 1), model)
    waves[:, 3:, ONSET_FRAME:] = 0
    assert model.predict(dict(zip(BUSES, map(recording, waves), strict=False)))["label"] == "normal"


def test_a_folder_is_one_event_matched_by_station_name(cli, event_folder):
    (answer,) = cli("predict", "locate-5", event_folder, "--json").json
    assert (answer["file"], answer["section"]) == (str(event_folder), "16-17")
    assert answer["section_confidence"] >= 0.9
    assert FIVE.predict(event_folder) == answer
    assert "section 16-17" in cli("predict", "locate-5", event_folder).out


def test_meters_can_be_given_by_bus_and_swapped_files_are_refused(cli, event_folder):
    def predict(buses):
        given = [f"--meter={bus}={event_folder / f'relay{4 - n}.cfg'}" for n, bus in enumerate(buses)]
        return cli("predict", "locate-5", *given, "--json")

    assert predict(BUSES).json[0]["section"] == "16-17"
    for buses, message in (
        (["1", "12", "6"], "not swapped"),
        (["2"], "no meter at bus 2"),
        (["1", "1"], "once for each"),
    ):
        refused = predict(buses)
        assert refused.code == 2
        assert message in " ".join(refused.err.split())


def test_two_events_in_one_folder_are_refused(event_folder):
    write_comtrade(recording(waves_of()[1], station="6"), event_folder / "again.cfg")
    with pytest.raises(InputError, match="both come from the meter at bus 6"):
        FIVE.predict_all(event_folder)


def test_meters_need_no_common_clock_rate_or_length():
    waves = waves_of(frequency=1.003)
    starts, rates_hz = (0, 431, 77, 350, 200), (6400, 4000, 10_000, 1600, 12_800)
    records = {
        bus: recording([resample(channel[start:], 6400, rate_hz) for channel in meter], rate_hz)
        for bus, meter, start, rate_hz in zip(BUSES, waves, starts, rates_hz, strict=True)
    }
    assert FIVE.predict(records)["section"] == "16-17"


@pytest.mark.parametrize("noise", NOISES)
def test_heavy_noise_neither_hides_a_section_nor_passes_for_a_fault(noise):
    fault, quiet = waves_of(Event("line_to_line", 22, 10)), waves_of(Event("quiet", 5, 1e3))
    for seed in range(3):
        generator = np.random.default_rng(seed)
        answers = [FIVE.predict(by_bus(with_noise(waves, noise, 5, generator))) for waves in (fault, quiet)]
        assert (answers[0]["sections"][0]["section"], answers[1]["label"]) == ("23-24", "normal")


def test_phases_that_turn_the_other_way_keep_their_names():
    answer = FIVE.predict(by_bus(waves_of()[:, [0, 2, 1, 3, 5, 4]]))
    assert (answer["phases"], answer["section"]) == ("C", "16-17")


def reversed_at(meter, channels):
    waves = waves_of()
    waves[meter, channels] *= -1
    return by_bus(waves)


@pytest.mark.parametrize(
    ("records", "note"),
    [
        (
            lambda: {bus: record for bus, record in by_bus(waves_of()).items() if bus != "12"},
            "no record from the meter at bus 12",
        ),
        (lambda: reversed_at(1, 4), "backwards in ib"),
        (lambda: reversed_at(0, slice(3, 6)), "backwards in ia, ib, ic"),
        (lambda: by_bus(waves_of()[..., ONSET_FRAME + 40 :]), "no healthy cycle"),
        (lambda: by_bus(waves_of()[..., ONSET_FRAME - 70 :]), "no healthy cycle"),
        (lambda: by_bus(waves_of()[..., : ONSET_FRAME + 230]), "ends less than two cycles"),
        (lambda: by_bus(waves_of(), units={}, rate_hz=7680), "runs at 60 Hz"),
        (lambda: by_bus(waves_of(), units=dict.fromkeys(CHANNELS, "")), "scale is unknown"),
        (lambda: by_bus(waves_of() * 1.6), "20.3 kV"),
        (lambda: recording(waves_of()[0]), "not named for a meter"),
    ],
)
def test_records_that_cannot_give_a_section_give_the_type_and_the_reason(records, note):
    answer = FIVE.predict(records())
    assert (answer["label"], answer["phases"], answer["section"], answer["sections"]) == (
        "line_to_ground",
        "B",
        None,
        [],
    )
    assert note in answer["note"]


@pytest.mark.parametrize(
    "records",
    [
        lambda: by_bus(waves_of()[[0, 3, 2, 1, 4]]),
        lambda: reversed_at(3, slice(3, 6)),
        lambda: by_bus(waves_of(closed_ties=frozenset({32, 33, 34, 36}))),
    ],
    ids=["swapped meters", "reversed CTs in a loop", "an open tie"],
)
def test_records_that_do_not_fit_the_feeder_are_uncertain(records):
    answer = FIVE.predict(records())
    assert (answer["section"], answer["section_confidence"]) == ("uncertain", None)
    assert "do not fit" in answer["note"]


def test_one_meter_ranks_sections_for_its_own_records_alone():
    waves = waves_of(model=ONE)[0]
    assert "16-17" in [
        ranked["section"] for ranked in ONE.predict(recording(waves, station="bus 1"))["sections"]
    ]
    assert ONE.predict(recording(waves, station="Elsewhere"))["sections"] == []


def test_a_fault_is_found_after_a_load_step_in_a_long_record():
    step, fault = (
        waves_of(event, ONE)[0] for event in (Event("load_step", 17, 300 + 150j, angle=1.0), FAULT)
    )
    cycles = np.tile(fault[:, :640], 20)
    answer = ONE.predict(recording(np.hstack([step[:, :1280], cycles, fault])))
    assert (answer["label"], answer["onset_s"]) == ("line_to_ground", pytest.approx(2.31, abs=0.005))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda waves: recording(waves[:, ::16], 400), "too slow"),
        (lambda waves: recording(waves[:, :200]), "too short"),
        (lambda waves: recording(waves[:, : ONSET_FRAME + 100]), "ends within a cycle"),
        (lambda waves: recording(waves, 3200), "run at 25.0 Hz"),
        (lambda waves: recording(waves * 0), "no three-phase mains"),
        (lambda waves: Recording.from_arrays({"current": waves[3]}, 6400), "no channel is known to be va"),
    ],
)
def test_recordings_that_cannot_be_judged_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        ONE.predict(make(waves_of(model=ONE)[0]))


def test_simulated_files_are_read_back_and_scored(cli, tmp_path):
    made = cli(
        "simulate",
        "locate",
        "-o",
        tmp_path,
        "--count",
        12,
        "--meters",
        ",".join(BUSES),
        "--ties",
        "closed",
        "--json",
    )
    assert len(made.json["files"]) == 60
    scores = cli("evaluate", "locate-5", tmp_path, "--json").json
    assert (scores["data"], scores["events"], scores["type_accuracy"]) == ("recorded", 12, 1)
    assert scores["section_accuracy"] >= 0.9
    assert cli("simulate", "locate", "-o", tmp_path, "--feeder", "town7", "--meters", "1,6").code == 2


def test_predict_loads_nothing_slow(event_folder):
    code = (
        "import sys, edgefault; edgefault.load('locate-5').predict(sys.argv[1]);"
        "print({'tensorflow', 'pandapower', 'numba', 'sklearn', 'scipy.signal'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, event_folder], text=True).strip() == "set()"


def test_other_tasks_have_no_meters():
    with pytest.raises(InputError, match="has no meters"):
        edgefault.load("arc").predict({"1": "record.cfg"})


def test_real_recloser_records_get_a_type_and_no_section(shared):
    folder = shared / "data" / "recloser_us"
    with (folder / "labels.csv").open() as file:
        labels = [row["label"] for row in csv.DictReader(file)]
    answers = ONE.predict_all(folder, channels="va=VX1,vb=VX2,vc=VX3")
    assert all(answer["label"] != "normal" and not answer["sections"] for answer in answers)
    assert sum(answer["label"] == label for answer, label in zip(answers, labels, strict=True)) >= 12
