"""Cheap looks at a recipe, for choosing among networks."""

from typing import Any

import tf_keras as keras

from edgefault.data.examples import Examples
from edgefault.networks.layers.builder import Network
from edgefault.train.loop import Trainer, forward, predictor
from edgefault.train.quantise import quantisation_aware
from edgefault.train.recipe import Recipe
from edgefault.train.stages import from_scratch


def untrained(recipe: Recipe, sample: Examples) -> Any:
    """A quantisation-aware model that costs on the chip what the trained one will."""
    keras.utils.set_random_seed(0)
    model = Network.build(recipe.design, recipe.pruned_widths, folded=True).model
    # The converter drops a bias of zeros, which no trained layer has.
    model.set_weights([values + 0.01 for values in model.get_weights()])
    aware = quantisation_aware(model, sample)
    forward(aware, sample.inputs, training=True)  # sets the weights' ranges
    return aware


def trial_loss(recipe: Recipe, examples: Examples, validation: Examples, seed: int) -> float:
    """The pruned float network's validation loss."""
    keras.utils.set_random_seed(seed)
    trainer = Trainer(recipe, examples, validation, seed)
    return trainer.validation_loss(predictor(from_scratch(recipe, trainer).model))
