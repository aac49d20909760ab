import joblib
import numpy as np
import pytest

import edgefault
from edgefault.api import model_file
from edgefault.api.fit import _Learner
from edgefault.tasks.cause.task import CauseTask
from edgefault.train.quiet import load_tensorflow


def test_a_fit_to_records_learns_the_users_own_classes_through_folds(cli, tmp_path):
    folder, output = tmp_path / "records", tmp_path / "mine.efm"
    files = edgefault.write_simulated("cause", folder, count=18, seed=4)
    sheet = (folder / "labels.csv").read_text()
    for cause, label in (("equipment", "câble"), ("foreign_object", "weather"), ("lightning", "weather")):
        sheet = sheet.replace(f",{cause},", f",{label},")
    (folder / "labels.csv").write_text(sheet, encoding="utf-8")
    with joblib.parallel_config("sequential"):
        done = cli("fit", "cause", folder, "-o", output, "--folds", 2, "--effort", 0.1)
    assert done.code == 0, done.err
    assert "2 grouped folds" in done.out and "random forest" in done.out
    model = edgefault.load(output)
    assert model.identity["classes"] == ["câble", "weather"] and model.identity["data"] == "recorded"
    assert model.training["started_from"]["hash"] == edgefault.load("cause").identity["hash"]
    assert model.scores["records"] == 18 and model.scores["group_accuracy"] > 0.75
    assert [model.predict(file)["label"] for file in files[:3]] == ["câble", "weather", "weather"]
    signal = next(model.parity_signals(8, 0))
    assert model.pipeline.native.run(signal) == model.reference_decisions(signal).tobytes()
    assert "Give labelled records" in cli("evaluate", output).err
    assert "no class câble" in cli("evaluate", "cause", folder).err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("cause", "--from", "arc"), "is for arc, not cause"),
        (("cause", "--folds", 5), "--folds is for labelled records"),
        (("cause", "--set", "cbam=maybe"), "cbam must be true or false"),
        (("cause", "--set", "least_confidence=high"), "must be a number"),
        (("cause", "--set", "colour=red"), "give NAME=VALUE"),
        (("cause", "--set", "least-confidence=7"), "must be 0 to 1"),
        (("cause", "--from", "cause", "--set", "cbam=False", "--effort", 0.001), "another network"),
    ],
)
def test_what_cannot_be_fitted_is_refused(cli, tmp_path, arguments, words):
    done = cli("fit", *arguments, "-o", tmp_path / "model.efm")
    assert done.code == 2 and words in done.err and not list(tmp_path.iterdir())


@pytest.mark.parametrize("task", ["arc", "cause"])
def test_fine_tuning_starts_from_the_very_weights_of_any_model(task):
    load_tensorflow()
    from edgefault.data.examples import Examples
    from edgefault.train.fine_tune import started_network
    from edgefault.train.stages import export_weights

    start, examples = edgefault.load(task), Examples([], {}, np.ones(10))
    recipe = _Learner.of(start.specification, start, 0, 1.0).recipe(examples)
    weights = export_weights(started_network(recipe, examples))
    assert model_file.pack_weights(weights) == start.float_weights


def built(**settings):
    load_tensorflow()
    from edgefault.networks.cause import WIDTHS
    from edgefault.networks.layers.builder import Network

    return Network.build(CauseTask(**settings).design(), WIDTHS, folded=False).model


def test_the_paper_size_is_table_1():
    model = built(size="paper")
    kernels = {layer.name: tuple(layer.kernel.shape) for layer in model.layers if hasattr(layer, "kernel")}
    assert [kernels[f"block{n}_conv"] for n in (1, 2, 3)] == [(3, 3, 11, 16), (3, 3, 16, 16), (3, 3, 16, 8)]
    assert (kernels["block1_cbam_dense"], kernels["block1_cbam_conv"]) == ((16, 1), (7, 7, 1, 1))
    assert (kernels["embedding_dense"], kernels["classes_dense"]) == ((200, 32), (32, 3))
    assert model.get_layer("embedding_dropout").rate == 0.5


@pytest.mark.parametrize(
    ("name", "layer"), [("cbam", "_cbam_"), ("batch_norm", "_norm"), ("resblock", "1_add")]
)
def test_table_2s_switches_take_their_layers_out(name, layer):
    for wanted in (True, False):
        assert any(layer in each.name for each in built(**{name: wanted}).layers) == wanted
