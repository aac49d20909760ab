"""Gradient descent on one Keras model."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
import tf_keras as keras

from edgefault import progress
from edgefault.data.examples import Examples
from edgefault.resume import Checkpoints
from edgefault.train.recipe import INPUT_SCALE, Recipe

_CHECKS = 8
_ROWS_AT_ONCE = 256


def forward(model: Any, inputs: list[Any], *, training: bool = False) -> list[Any]:
    return tf.nest.flatten(model([tf.cast(x, tf.float32) * INPUT_SCALE for x in inputs], training=training))


def predictor(model: Any) -> Callable[[Examples], list[np.ndarray]]:
    """A function that gives the model's outputs."""
    shapes = [tf.TensorSpec(x.shape, tf.int8) for x in model.inputs]
    call = tf.function(lambda *inputs: forward(model, list(inputs)), shapes, autograph=False)

    def predict(examples: Examples) -> list[np.ndarray]:
        starts = range(0, len(examples), _ROWS_AT_ONCE)
        batches = [call(*examples[start : start + _ROWS_AT_ONCE].inputs) for start in starts]
        return [np.concatenate(output) for output in zip(*batches, strict=True)]

    return predict


def _numbers(targets: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Targets that are names serve the scores alone."""
    return {name: values for name, values in targets.items() if values.dtype != object}


class AfterStep(NamedTuple):
    call: Callable[[int], None]
    variables: list[Any]
    """Its own state, for checkpoints."""


@dataclass
class _Stage:
    """How far a stage has come."""

    steps_done: int = 0
    finished: bool = False
    best_loss: float = math.inf
    best_weights: list[np.ndarray] | None = None
    checks_without_gain: int = 0


class Trainer:
    def __init__(self, recipe: Recipe, train: Examples, validation: Examples, seed: int) -> None:
        self.recipe, self.train, self.validation = recipe, train, validation
        self._generator = np.random.default_rng(seed)
        self._cumulative_weights = np.cumsum(train.weights, dtype=np.float64)
        self._checkpoints, self._stages_run = Checkpoints(recipe, train, validation, seed), 0

    def draw(self, count: int) -> Examples:
        spots = self._generator.uniform(0, self._cumulative_weights[-1], count)
        return self.train[np.searchsorted(self._cumulative_weights, spots)]

    def run(
        self,
        model: Any,
        title: str,
        steps: int,
        learning_rate: float,
        *,
        final_share: float = 0.0,
        after_step: AfterStep | None = None,
    ) -> None:
        """Trains with a cosine schedule that ends at `final_share` of the rate.

        A schedule that ends at zero keeps the weights with the least validation loss, and may stop early.
        """
        warm_up = math.ceil(steps / 30)
        schedule = keras.optimizers.schedules.CosineDecay(
            learning_rate / 10,
            max(steps - warm_up, 1),
            final_share,
            warmup_target=learning_rate,
            warmup_steps=warm_up,
        )
        optimiser = self.recipe.optimiser(schedule)
        step, predict = self._step_function(model, optimiser), predictor(model)
        self._stages_run += 1

        def learn() -> None:
            batch = self.draw(self.recipe.batch)
            step(batch.inputs, _numbers(batch.targets))

        def variables() -> list[Any]:
            if stage.finished:
                return model.variables
            return [*model.variables, *optimiser.variables(), *(after_step.variables if after_step else [])]

        def save() -> None:
            values = [variable.numpy() for variable in variables()]
            self._checkpoints.save(self._stages_run, (stage, values, self._generator))

        unstarted = (_Stage(), None, self._generator)
        stage, values, generator = self._checkpoints.load(self._stages_run) or unstarted
        if values:
            if not stage.finished:
                learn()  # an optimiser has no variables before its first step
            self._generator = generator
            for variable, value in zip(variables(), values, strict=True):
                variable.assign(value)
        if stage.finished:
            return
        for index in progress.track(range(stage.steps_done, steps), title):
            learn()
            if after_step:
                after_step.call(index)
            if not final_share and (steps - 1 - index) % math.ceil(steps / _CHECKS) == 0:
                loss = self.validation_loss(predict)
                stage.checks_without_gain = 0 if loss < stage.best_loss else stage.checks_without_gain + 1
                if loss < stage.best_loss:
                    stage.best_loss, stage.best_weights = loss, model.get_weights()
                if stage.checks_without_gain == self.recipe.patience:
                    break
            stage.steps_done = index + 1
            if self._checkpoints.due:
                save()
        if stage.best_weights:
            model.set_weights(stage.best_weights)
        stage = _Stage(finished=True)
        save()

    def validation_loss(self, predict: Callable[[Examples], list[np.ndarray]]) -> float:
        return float(self.recipe.loss(predict(self.validation), _numbers(self.validation.targets)))

    def _step_function(self, model: Any, optimiser: Any) -> Callable[..., None]:
        @tf.function(autograph=False)
        def step(inputs: list[Any], targets: dict[str, Any]) -> None:
            with tf.GradientTape() as tape:
                loss = self.recipe.loss(forward(model, inputs, training=True), targets)
            gradients = tape.gradient(loss, model.trainable_variables, unconnected_gradients="zero")
            optimiser.apply_gradients(zip(gradients, model.trainable_variables, strict=True))

        return step
