"""The shipped models on the simulator and on the chip, and one small training."""

from dataclasses import replace

import numpy as np
import pytest

import edgefault
from edgefault.api.budget import Candidate, measure
from edgefault.deploy.interpreter import interpreter_available, run_interpreter
from edgefault.device.elf_pipeline import ElfPipeline
from edgefault.device.native import pipeline_files
from edgefault.device.toolchain import build_elf
from edgefault.errors import InputError
from edgefault.reference.disturbance import RECORD_FRAMES
from edgefault.reference.locate import decision
from edgefault.reference.locate.inputs import make_inputs
from edgefault.reference.network import run_network
from edgefault.simulate.feeder.scenes import Conditions
from edgefault.simulate.household.draw import Draw
from edgefault.tasks import make_task
from edgefault.tasks.locate import simulated
from edgefault.tasks.locate.native_front import NativeFront
from edgefault.train.quiet import load_tensorflow


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("locate", {"type_accuracy": 0.98, "top3_section_accuracy": 0.85}),
        ("locate-5", {"type_accuracy": 0.993, "section_accuracy": 0.971}),
        ("locate-5-radial", {"section_accuracy": 0.9}),
    ],
)
def test_shipped_models_meet_their_targets(cli, name, least):
    scores = cli("evaluate", name, "--effort", 0.1, "--seed", 7, "--json").json
    assert scores["data"] == "simulated"
    assert all(scores[score] >= target for score, target in least.items())
    assert max(scores["false_trip_rate"], scores["missed_fault_rate"]) <= 0.01
    assert scores["wrong_section_rate"] <= 0.02


def test_other_conditions_and_the_tree_model_are_scored_on_request():
    model = edgefault.load("locate-5")
    scores = model.evaluate(conditions="mismatch", baseline=True, effort=0.02)
    assert scores["section_accuracy"] > scores["tree_section_accuracy"] > 0.5
    assert model.evaluate(conditions="changed_tie", effort=0.03)["section_named_rate"] < 0.15
    with pytest.raises(InputError, match="as in pulse:5"):
        model.evaluate(conditions="pulse:0")
    with pytest.raises(InputError, match="no baseline"):
        edgefault.load("arc").evaluate(baseline=True)


@pytest.mark.parametrize(
    ("name", "most_weight_bytes"),
    [("locate", 42 * 1024), ("locate-5", 60 * 1024), ("locate-5-radial", 60 * 1024)],
)
def test_the_emulated_chip_decides_as_the_reference_does_within_its_budget(name, most_weight_bytes):
    model = edgefault.load(name)
    signal = np.concatenate(list(model.parity_signals(40, 0)))
    expected = model.reference_decisions(signal)
    chip = ElfPipeline(build_elf(pipeline_files(model), ["locate_pipeline"]), "locate")
    assert chip.run(signal) == expected.tobytes()
    assert len(set(expected["verdict"])) >= 2
    assert max(cost for _, cost in chip.costs(signal[: 3 * RECORD_FRAMES], 1)) < 6_000_000
    assert model.pipeline.graph.weight_bytes <= most_weight_bytes
    if interpreter_available():
        inputs = model.network_inputs(signal)
        pairs = zip(
            run_interpreter(model.tflite, inputs), run_network(model.pipeline.graph, inputs), strict=True
        )
        assert all(np.array_equal(theirs, ours) for theirs, ours in pairs)


@pytest.mark.parametrize(
    "settings", [{"size": "paper"}, {"full_scale_a": 3000.0}, {"full_scale_a": 65536.0}], ids=str
)
def test_the_c_front_end_gives_the_reference_s_inputs(settings):
    task = make_task("locate", {"feeder": "town7", "meters": [1, 6], **settings})
    front = NativeFront(task.setup)
    for record in np.concatenate(list(task.parity_signals(120, 1))).reshape(120, RECORD_FRAMES, -1):
        (ours, seen), (theirs, facts) = front.make_inputs(record), make_inputs(task.setup.front, record)
        assert all(np.array_equal(a.ravel(), b.ravel()) for a, b in zip(ours, theirs, strict=True))
        assert all(seen[name] == getattr(facts, name) for name in seen.dtype.names)


def test_a_budget_can_cost_a_task_that_is_not_yet_calibrated():
    task = make_task("locate", {}).with_layout()
    (candidate,) = {Candidate(task), Candidate(task)}
    assert 0 < measure(candidate.specification, edgefault.load("locate").tflite)["time_ms"] < 20


def test_another_sensor_gives_the_same_answers():
    model = edgefault.load("locate")
    types = []
    for each in (model, model.with_sensor(32768)):
        setup = each.specification.setup
        made = simulated.labelled_records(setup, NativeFront(setup), Conditions(), Draw(3))
        decisions = each.reference_decisions(np.concatenate([record for record, _ in made]))
        types.append(np.c_[decisions["type"], decisions["sections"][:, 0]])
    assert np.mean(types[0] == types[1]) > 0.85
    with pytest.raises(InputError, match="full scale must be"):
        model.with_sensor(100)


def test_the_cascade_names_a_section_only_when_everything_is_in_order():
    calibration = decision.Calibration(decision.weight_table(0.1), decision.weight_table(0.1), least_fit=0)
    types = np.int8([[90, 0, 0, 0, 0, 0]] + [[0, 0, 90, 0, 0, 0]] * 5)
    sections = np.int8([[0, 90, 5, 0]] * 2 + [[0, 90, 85, 0]] + [[0, 90, 5, 0]] * 3)
    outputs = [types, np.int8([[0, 9, 0]] * 6), sections, np.int8([[5], [5], [5], [-5], [5], [5]])]
    made = decision.cascade(calibration, outputs, np.ones(6, int), np.arange(6) != 4, np.arange(6) != 5)
    assert made["verdict"].tolist() == [
        *(decision.NOT_A_FAULT, decision.LOCATED, decision.UNCERTAIN),
        *(decision.MISFIT, decision.METER_MISSING, decision.NO_HEALTHY_CYCLE),
    ]
    assert made["sections"][:, 0].tolist() == [255, 1, 1, 1, 255, 255]
    assert made["section_confidences"][2, :2] == pytest.approx([6223, 3775], abs=3)
    assert decision.phase_names(made["phases"][1]) == "AB"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"meters": [1, 9]}, "no bus 9"),
        ({"meters": [1, 1]}, "different buses"),
        ({"ties": "shut"}, "open or closed"),
        ({"earthing": "-5"}, "resistor's ohms"),
        ({"ablation": "M5"}, "M0 or M1"),
    ],
)
def test_settings_are_checked_before_any_training(settings, message):
    with pytest.raises(InputError, match=message):
        edgefault.fit("locate", feeder="town7", **settings)


@pytest.mark.parametrize("settings", [{"feeder": "town7"}, {"meters": [1, 6]}], ids=str)
def test_a_model_is_not_fine_tuned_onto_another_feeder(settings):
    with pytest.raises(InputError, match="another feeder"):
        edgefault.fit("locate", start_from="locate", **settings)


def test_each_ablation_adds_its_part_and_prototypes_are_distances():
    load_tensorflow()
    from edgefault.networks.layers.builder import Network

    task = make_task("locate", {"feeder": "town7", "size": "paper"})
    recipe, before = task.recipe([], 1), set()
    for ablation, part in enumerate(["block", "scales_concat", "simam", "attention", "prototypes"]):
        model = Network.build(replace(recipe.design, ablation=ablation), recipe.widths, folded=False).model
        names = {layer.name for layer in model.layers}
        assert any(part in name for name in names - before)
        assert not any(part in name for name in before)
        before = names
    assert model.count_params() == pytest.approx(1.17e6, rel=0.05)

    layer, z = model.get_layer("head_prototypes"), np.random.default_rng(0).normal(size=(1, 128)).astype("f4")
    distances = ((z.T - layer.get_weights()[0] / 2) ** 2).sum(0)
    assert layer(z).numpy()[0] == pytest.approx((z**2).sum() - distances, abs=1e-3)


def test_a_model_for_a_user_s_feeder_trains_on_files_and_the_simulator(cli, tmp_path):
    table = tmp_path / "village.csv"
    table.write_text(
        "from,to,r_ohm,x_ohm,load_kw,load_kvar,kv\nWorks,Mill,2,3,600,200,11\nMill,Farm,3,3,400,100\n"
    )
    site = ("--feeder", table, "--meters", "Works,Farm", "--mains", 60)
    assert cli("simulate", "locate", "-o", tmp_path / "events", "--count", 18, *site).code == 0
    fitted = cli(
        "fit",
        "locate",
        "simulated",
        tmp_path / "events",
        "-o",
        tmp_path / "v.efm",
        "--effort",
        0.015,
        *site,
        "--json",
    ).json
    assert (fitted["data"], fitted["feeder"], fitted["rate_hz"]) == ("mixed", "village.csv", 7680)
    table.unlink()

    model = edgefault.load(tmp_path / "v.efm")
    assert model.evaluate(effort=0.01)["section_accuracy"] > 0.8
    assert {
        ranked["section"] for ranked in model.predict(tmp_path / "events" / "event_00003")["sections"]
    } == {"Works-Mill", "Mill-Farm"}
    signal = np.concatenate(list(model.parity_signals(20, 0)))
    assert model.pipeline.native.run(signal) == model.reference_decisions(signal).tobytes()
