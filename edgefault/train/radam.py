"""Rectified Adam (Liu et al., 2020), which `tf_keras` lacks."""

from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.99, 1e-7


class RAdam:
    """`l2` is lambda in a loss term of lambda / 2 times the squared kernels, whose gradient is added here.

    All variables move as one vector: on a small network, a dozen operators for each would cost more than it.
    """

    def __init__(self, schedule: Callable[[Any], Any], l2: float = 0.0) -> None:
        self._schedule, self._l2 = schedule, l2
        self._sizes: list[int] = []

    def _build(self, variables: list[Any]) -> None:
        self._sizes = [variable.shape.num_elements() for variable in variables]
        self._steps = tf.Variable(0.0)
        self._mean, self._square = (tf.Variable(tf.zeros(sum(self._sizes))) for _ in range(2))

    def variables(self) -> list[Any]:
        return [self._steps, self._mean, self._square]

    def apply_gradients(self, gradients_and_variables: Iterable[tuple[Any, Any]]) -> None:
        pairs = list(gradients_and_variables)
        if not self._sizes:
            with tf.init_scope():
                self._build([variable for _, variable in pairs])
        penalised = (g + self._l2 * v if v.shape.rank > 1 else g for g, v in pairs)
        gradient = tf.concat([tf.reshape(part, [-1]) for part in penalised], 0)
        step = self._steps.assign_add(1.0)
        mean = self._mean.assign(_BETA_1 * self._mean + (1 - _BETA_1) * gradient) / (1 - _BETA_1**step)
        square = self._square.assign(_BETA_2 * self._square + (1 - _BETA_2) * gradient * gradient)
        longest = 2 / (1 - _BETA_2) - 1
        length = longest - 2 * step * _BETA_2**step / (1 - _BETA_2**step)
        rectifier = (length - 4) * (length - 2) * longest / ((longest - 4) * (longest - 2) * length)
        adapted = mean * tf.sqrt(tf.abs(rectifier)) / (tf.sqrt(square / (1 - _BETA_2**step)) + _EPSILON)
        # Until a few gradients have been seen, their variance is unknown, and this is plain momentum.
        moves = self._schedule(step - 1) * tf.where(length > 5, adapted, mean)
        for move, (_, variable) in zip(tf.split(moves, self._sizes), pairs, strict=True):
            variable.assign_sub(tf.reshape(move, variable.shape))
