"""From examples to a pruned float model and its quantisation-aware twin."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import tf_keras as keras

from edgefault.data.examples import Examples
from edgefault.networks.layers.builder import Design, Network
from edgefault.train import prune
from edgefault.train.fine_tune import started_network
from edgefault.train.loop import Trainer, forward
from edgefault.train.quantise import quantisation_aware
from edgefault.train.recipe import Recipe

_WIDE_SHARE, _NARROW_SHARE, _QUANTISED_SHARE = 0.25, 0.68, 0.07
_TUNING_SHARE = 0.2
_CALIBRATION_BATCHES = 8


@dataclass(frozen=True)
class Trained:
    network: Network
    """Pruned and folded."""
    quantisation_aware: Any
    calibration: Examples


def train(recipe: Recipe, examples: Examples, validation: Examples, seed: int) -> Trained:
    keras.backend.clear_session()  # else layer names, and so the .tflite, depend on earlier fits
    keras.utils.set_random_seed(seed)
    trainer = Trainer(recipe, examples, validation, seed)
    if recipe.start is None:
        steps, rate = recipe.steps, recipe.learning_rate
        network = from_scratch(recipe, trainer)
    else:
        steps = recipe.tuning_steps or math.ceil(recipe.steps * _TUNING_SHARE)
        rate = recipe.learning_rate * recipe.tuning_rate_share
        network = started_network(recipe, examples)
        trainer.run(network.model, "Fine-tuning", steps, rate)

    calibration = trainer.draw(_CALIBRATION_BATCHES * recipe.batch)
    aware = quantisation_aware(network.model, calibration)
    rate = min(rate, recipe.learning_rate / 100)
    trainer.run(aware, "Quantisation-aware training", math.ceil(steps * _QUANTISED_SHARE), rate)
    forward(aware, calibration[:2].inputs, training=True)  # weight ranges lag the weights by a step
    return Trained(network, aware, calibration)


def from_scratch(recipe: Recipe, trainer: Trainer) -> Network:
    rate = recipe.learning_rate
    wide = Network.build(recipe.design, recipe.widths, folded=False)
    steps = math.ceil(recipe.steps * _WIDE_SHARE)
    pruner = prune.gate_pruner(wide, recipe.pruned_widths, steps * 4 // 10, steps * 9 // 10)
    trainer.run(wide.model, "Training and pruning", steps, rate, final_share=0.7, after_step=pruner)

    narrow = prune.narrowed(wide, recipe.pruned_widths)
    trainer.run(
        narrow.model, "Training the pruned network", math.ceil(recipe.steps * _NARROW_SHARE), rate * 0.7
    )
    return prune.folded(narrow)


def export_weights(network: Network) -> dict[str, np.ndarray]:
    return {
        f"{name}.{index}": values
        for name in network.builder.wiring
        for index, values in enumerate(network.model.get_layer(name).get_weights())
    }


def restore(design: Design, widths: dict[str, int], weights: dict[str, np.ndarray]) -> Network:
    network = Network.build(design, widths, folded=True)
    for name in network.builder.wiring:
        layer = network.model.get_layer(name)
        layer.set_weights([weights[f"{name}.{index}"] for index in range(len(layer.weights))])
    return network
