from dataclasses import replace

import numpy as np
import pytest

from edgefault import resume
from edgefault.data.examples import Examples
from edgefault.graph import read_graph
from edgefault.reference.network import run_network
from edgefault.train.quiet import load_tensorflow

load_tensorflow()
import tensorflow as tf  # noqa: E402
import tf_keras as keras  # noqa: E402

from edgefault.deploy.convert import convert  # noqa: E402
from edgefault.networks.layers.builder import Network  # noqa: E402
from edgefault.networks.layers.tdda import tdda  # noqa: E402
from edgefault.tasks import make_task  # noqa: E402
from edgefault.train import loop, prune, stages  # noqa: E402
from edgefault.train.recipe import Recipe  # noqa: E402

WIDE, NARROW = {"a": 12, "b": 10}, {"a": 8, "b": 5}


def design(net):
    """A residual pair that shares gates, attention, a concatenation, dropout and a flattening."""
    x = net.input("signal", (1, 16, 2))
    a = net.conv(x, "a", (1, 3), relu=True)
    a = tdda(net, net.op("add", a, net.conv(a, "a", (1, 3))), "a", 4)
    both = net.op("concat", a, net.conv(x, "b", (1, 3), relu=True))
    pooled = net.dropout(net.op("max_pool", both, size=[1, 8]), 0.1)
    return [x], [net.dense(net.op("reshape", pooled, shape=[2 * both.shape[-1]]), 2)]


def examples(count, seed):
    generator = np.random.default_rng(seed)
    labels = generator.integers(0, 2, count)
    signals = generator.normal(0, 1, (count, 1, 16, 2)) * np.where(labels, 40, 12)[:, None, None, None]
    return Examples([signals.clip(-128, 127).astype(np.int8)], {"label": labels}, np.ones(count))


def loss(outputs, targets):
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(targets["label"], outputs[0]))


RECIPE = Recipe(design, WIDE, NARROW, loss, keras.optimizers.legacy.Adam, 400, 32, 1e-2)


def fitted(seed):
    trained = stages.train(RECIPE, examples(2000, 0), examples(200, 1), seed)
    return trained, convert(trained.quantisation_aware, trained.calibration[:16].inputs)


def test_pruning_closes_gates_and_removing_and_folding_change_no_output():
    network, data = Network.build(design, WIDE, folded=False), examples(256, 0)
    pruner = prune.gate_pruner(network, NARROW, 10, 34)
    loop.Trainer(RECIPE, data, data, 0).run(network.model, "", 40, 1e-2, final_share=1, after_step=pruner)
    assert {name: np.count_nonzero(gate.kernel) for name, gate in network.builder.gates.items()} == NARROW
    small = prune.folded(prune.narrowed(network, NARROW))
    assert small.model.count_params() < 0.6 * network.model.count_params()
    before, after = (loop.predictor(each.model)(data)[0] for each in (network, small))
    assert after == pytest.approx(before, abs=1e-4)


def test_the_int8_network_follows_the_float_one_and_a_seed_repeats_it():
    (trained, tflite), test = fitted(3), examples(500, 2)
    graph = read_graph(tflite)
    quantised = (
        run_network(graph, test.inputs)[0].astype(float) - graph.outputs[0].zero_point
    ) * graph.outputs[0].scale
    floating = loop.predictor(trained.network.model)(test)[0]
    assert np.mean(quantised.argmax(1) == test.targets["label"]) > 0.97
    assert np.std(quantised - floating) < 0.1 * np.std(floating)
    assert fitted(3)[1] == tflite


def test_a_training_interrupted_in_every_stage_ends_as_an_unbroken_one(monkeypatch):
    recipe = replace(RECIPE, steps=100)  # stages of 25, 68 and 7 steps
    draws, real_draw = [], loop.Trainer.draw

    def weights(stop_at=None):
        def draw(trainer, count):
            draws.append(count)
            if len(draws) == stop_at:
                raise KeyboardInterrupt
            return real_draw(trainer, count)

        draws.clear()
        monkeypatch.setattr(loop.Trainer, "draw", draw)
        with resume.resuming():
            trained = stages.train(recipe, examples(500, 0), examples(50, 1), 0)
        return [values.tobytes() for values in trained.quantisation_aware.get_weights()]

    unbroken = weights()
    monkeypatch.setattr(resume, "SAVE_EVERY_S", 0)
    for stop_at in (24, 60, 18):
        with pytest.raises(KeyboardInterrupt):
            weights(stop_at)
    assert weights() == unbroken
    assert len(draws) < 8


def test_the_paper_size_has_the_papers_parameter_count():
    task = make_task("arc", {"size": "paper"})
    recipe = task.recipe(examples(1, 0), 1.0)
    model = Network.build(recipe.design, recipe.widths, folded=True).model
    assert model.count_params() == pytest.approx(153_500, rel=0.005)
    assert [output.shape[-1] for output in model.outputs] == [2, 32, 32, 32]
