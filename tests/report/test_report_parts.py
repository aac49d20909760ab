import ctypes
import json
from itertools import combinations

import numpy as np
import pytest

import edgefault
from edgefault.data import Recording, read_labelled
from edgefault.device.toolchain import load_library
from edgefault.reference.cause.window import window_of
from edgefault.report.figures import rms_change
from edgefault.report.one_line import bus_places
from edgefault.report.page import percent
from edgefault.simulate.feeder.feeder import Feeder, Line
from edgefault.simulate.household import scenes
from edgefault.simulate.household.draw import Draw
from edgefault.tasks.cause import report as cause_report
from edgefault.tasks.findings import Evaluation, explain
from edgefault.tasks.locate import report as locate_report
from edgefault.tasks.task import Data
from tests.report.markup import ESCAPE, LINK, TAG, marked_models


def evaluated(model, data=None, effort=0.01):
    given = Data.of(data and read_labelled(data))
    scores = model.specification.evaluate(model.pipeline, given, 1, effort)
    return Evaluation(model.pipeline, given, None, 1, effort, scores)


def test_a_simulated_cause_is_drawn_from_the_record_that_was_scored():
    model = edgefault.load("cause")
    run, task = evaluated(model), model.specification
    examples = run.pipeline.scored
    _, cut = cause_report._sources(task, run, examples)(41)
    assert np.array_equal(task.front.map_of(window_of(cut.record)), examples.inputs[0][41])


def test_a_simulated_fault_is_drawn_from_the_record_that_was_scored():
    model = edgefault.load("locate")
    run, task = evaluated(model), model.specification
    _, plot = locate_report._simulated(task, run).draw(41)
    record = task.setup.digitise(np.column_stack([trace["y"] for trace in plot["data"][:6]]))
    assert np.array_equal(model.network_inputs(record)[0][0], run.pipeline.scored.inputs[0][41])


def test_a_recorded_event_with_a_wrong_label_is_the_worst_mistake(tmp_path):
    model = edgefault.load("locate-5")
    model.specification.simulate(tmp_path, 3, 3)
    for sheet in (tmp_path / "event_00001").glob("labels.csv"):
        sheet.write_text(sheet.read_text().replace(",normal,", ",three_phase,"))
    found = locate_report.findings(model.specification, evaluated(model, tmp_path))
    assert found.views[0].wrong.tolist() == [True, False, False]
    assert found.mistakes[0].title == "Three phase, answered normal"
    assert "event_00001" in found.mistakes[0].caption


def sine(amperes, seconds, rate_hz=100_000):
    return amperes * np.sqrt(2) * np.sin(2 * np.pi * 50 * np.arange(round(seconds * rate_hz)) / rate_hz)


def explained(amperes):
    model, recording = edgefault.load("arc"), Recording.from_arrays({"current": amperes}, 100_000)
    answer = model.predict(recording)
    return answer, explain(model.pipeline, recording, answer)


def test_a_trip_late_in_a_recording_is_shown_close_up():
    draw, adc = Draw(9, 1), edgefault.load("arc").specification.front.adc
    fault = scenes.capture(draw, scenes.short_circuit(draw, scenes.random_mains(draw, 50), 300), adc)
    answer, told = explained(np.r_[sine(5, 4), fault.samples * adc.step_a])
    assert f"{answer['cause']} arc at {answer['trip_s']:.3f} s" in told.verdict and not told.warnings
    current, _, _, *votes = told.sections[0].blocks[1].plot["data"]
    assert 2.5 < current["x"][0] < answer["trip_s"] < current["x"][-1] and current["y"].max() > 100
    assert max(vote["y"][-1] for vote in votes) == 1 and votes[0]["x"][-1] == pytest.approx(answer["trip_s"])


def test_no_trip_is_put_down_to_a_short_recording_or_a_small_current():
    assert "lasts 0.1 s" in explained(sine(5, 0.1))[1].warnings[0]
    _, told = explained(sine(0.5, 1.1))
    assert "does not vote" in told.verdict and not told.warnings


def test_the_change_in_rms_current_shows_a_lost_load():
    currents = np.column_stack(
        [np.r_[sine(200, 0.1, 6400), sine(after, 0.1, 6400)] for after in (200, 197, 200)]
    )
    panel = rms_change(np.arange(len(currents)), currents, 128, "A")
    assert [trace["y"][-1] for trace in panel.traces] == pytest.approx([0, -3, 0], abs=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_no_two_lines_of_a_diagram_meet_but_at_a_bus(seed):
    generator = np.random.default_rng(seed)
    starts = [int(generator.integers(max(bus - 1 - seed, 0), bus)) for bus in range(1, 50)]
    lines = [Line(str(end), start, end, *[1.0] * 6) for end, start in enumerate(starts, 1)]
    places = bus_places(Feeder("tree", 11, list(map(str, range(50))), lines, [], [], []))
    assert len(np.unique(places, axis=0)) == 50
    # Every line spans one column, so two in a column cross if their order changes.
    for one, other in combinations([places[[line.start, line.end]] for line in lines], 2):
        assert one[0, 0] != other[0, 0] or np.prod(one[:, 1] - other[:, 1]) >= 0


def test_a_share_is_never_rounded_to_all_or_none():
    shares = (0, 1e-6, 0.5, 0.999999, 1, None)
    assert [percent(share, 1) for share in shares] == ["0.0%", "<0.1%", "50.0%", ">99.9%", "100.0%", "n/a"]


def test_a_report_is_refused_before_the_work_and_overwrites_no_recording(cli, tmp_path):
    files = edgefault.write_simulated("cause", tmp_path, count=2)
    before = files[1].read_bytes()
    for command in (("predict", "cause", files[0]), ("evaluate", "cause")):
        done = cli(*command, "--report", files[1])
        assert done.code == 2 and "ends in .html" in done.err and "Simulating" not in done.err
    done = cli("predict", "cause", tmp_path, "--report", tmp_path / "page.html")
    assert done.code == 2 and "explains one event, and these are 2" in done.err
    assert files[1].read_bytes() == before and not (tmp_path / "page.html").exists()


def test_names_with_markup_stay_text_in_generated_c(tmp_path):
    models = marked_models()
    edgefault.deploy.export(models["arc"], tmp_path / "breaker" / TAG)
    edgefault.deploy.export([models["locate"], models["cause"]], tmp_path / TAG)
    sources = {path: path.read_text(encoding="utf-8") for path in tmp_path.rglob("*.[ch]")}
    assert not [path for path, text in sources.items() if any(mark in text for mark in (TAG, LINK, ESCAPE))]
    reader = (
        '#include "settings.h"\n'
        "const unsigned short names[] = FTU_NAMES_WORDS;\n"
        "const int size = sizeof names;\n"
    )
    library = load_library(
        {"settings.h": sources[tmp_path / TAG / "generated/settings.h"], "reader.c": reader}
    )
    words = (ctypes.c_uint16 * (ctypes.c_int.in_dll(library, "size").value // 2)).in_dll(library, "names")
    names = json.loads(np.array(words).astype(">u2").tobytes().rstrip(b"\0"))
    assert names["causes"] == [TAG, LINK, ESCAPE] and names["sections"][0] == f"1-2{TAG}"
