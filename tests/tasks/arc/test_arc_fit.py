from pathlib import Path

import numpy as np
import pytest

import edgefault
from edgefault.data import read_labelled
from edgefault.deploy.interpreter import interpreter_available, run_interpreter
from edgefault.reference.network import run_network
from edgefault.tasks import make_task
from edgefault.tasks.task import Data

SLOW = {"model_rate_hz": 5000, "mains_hz": 60}


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures")
    edgefault.write_simulated("arc", folder, count=24, **SLOW)
    return folder


def test_the_demo_trains_builds_and_proves_parity(cli, tmp_path):
    finished = cli("demo", "-o", tmp_path / "breaker", "--effort", 0.015, "--json")
    result = finished.json
    assert (finished.code, result["mismatches"]) == (0, 0)
    assert result["compared"] >= 2000
    assert result["accuracy"] > 0.75
    assert 100_000 < result["instructions"] <= 500_000
    assert Path(result["elf"]).read_bytes().startswith(b"\x7fELF")
    assert edgefault.load(tmp_path / "breaker/models/arc.efm").scores["accuracy"] == result["accuracy"]


def test_the_keras_model_follows_the_int8_one():
    model = edgefault.load("arc")
    inputs = model.network_inputs(next(model.parity_signals(1000, 0)))
    floating = model.to_keras()([x / 64 for x in inputs])[0].numpy()
    logits = run_network(model.pipeline.graph, inputs)[0].astype(int)
    margin = np.diff(logits) * model.pipeline.graph.outputs[0].scale
    assert np.abs(np.diff(floating) - margin).mean() < 0.5


def test_the_paper_size_fits_on_recordings_and_is_bit_exact_on_the_host(cli, captures, tmp_path):
    fitted = cli(
        "fit", "arc", captures, "-o", tmp_path / "a.efm", "--size", "paper", "--effort", 0.004, "--json"
    ).json
    assert (fitted["data"], fitted["rate_hz"], fitted["mains_hz"]) == ("recorded", 5000, 60)
    model = edgefault.load(tmp_path / "a.efm")
    for signal in model.parity_signals(16, 0):
        assert model.pipeline.native.run(signal) == model.reference_decisions(signal).tobytes()
    if interpreter_available():
        inputs = model.network_inputs(signal)
        for ours, theirs in zip(
            run_network(model.pipeline.graph, inputs), run_interpreter(model.tflite, inputs), strict=True
        ):
            assert np.array_equal(ours, theirs)
    assert cli("deploy", tmp_path / "a.efm", "-o", tmp_path / "breaker").code == 2


def test_no_recording_is_in_two_splits(captures):
    items = [
        type(item)(item.recording, item.label, load=f"{index}", intervals=item.intervals)
        for index, item in enumerate(read_labelled(captures))
    ]
    splits = make_task("arc", SLOW).examples(Data.of(items), 0, 1.0)[1]
    loads = [set(part.targets["load"]) for part in (splits.train, splits.validation, splits.test)]
    assert all(loads)
    assert sum(map(len, loads)) == len(set.union(*loads)) == 24


def test_normal_recordings_mix_with_the_simulator_and_are_not_lost_in_it():
    x = np.sin(2 * np.pi * 60 * np.arange(1000) / 5000) * np.array([[3], [5]])
    data = Data.of(["simulated", (x, ["normal", "normal"])], rate_hz=5000)
    train = make_task("arc", SLOW).examples(data, 0, 0.002)[1].train
    assert data.origin == "mixed"
    assert train.weights[train.targets["set"] == "recorded"].sum() / train.weights.sum() == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("labels", "cause"), [([0] * 8, "only one class"), ([0, 2] * 4, "Label it arc or normal")]
)
def test_bad_labels_are_refused(labels, cause):
    x = np.sin(2 * np.pi * 50 * np.arange(1000) / 5000) * np.arange(1, 9)[:, None]
    with pytest.raises(edgefault.InputError, match=cause):
        edgefault.fit("arc", (x, np.array(labels)), rate_hz=5000)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--model-rate", 1000], "5000 to 100000"),
        (["--mains", 55], "50 or 60"),
        (["--ties", "open"], "no setting ties"),
    ],
)
def test_a_refused_fit_leaves_the_old_model(cli, tmp_path, options, cause):
    (tmp_path / "a.efm").write_bytes(b"old")
    finished = cli("fit", "arc", "-o", tmp_path / "a.efm", *options)
    assert finished.code == 2
    assert cause in finished.err
    assert (tmp_path / "a.efm").read_bytes() == b"old"


def test_simulated_files_evaluate_like_the_simulator(cli, tmp_path):
    assert len(cli("simulate", "arc", "-o", tmp_path, "--count", 12, "--json").json["files"]) == 12
    recorded = cli("evaluate", "arc", tmp_path, "--json").json
    simulated = cli("evaluate", "arc", "--effort", 0.05, "--json").json
    assert (recorded["data"], simulated["data"]) == ("recorded", "simulated")
    assert min(recorded["accuracy"], simulated["hard_accuracy"]) > 0.8
    assert simulated["steady_accuracy"] > 0.96
    assert simulated["flagged_windows"]["water_heater"] < 0.05
