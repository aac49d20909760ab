"""How the two-stage network is trained."""

import math
from functools import partial
from typing import Any

import tensorflow as tf
import tf_keras as keras

from edgefault.networks.locate import TwoStageNetwork
from edgefault.train.recipe import Recipe

_MOST_EPOCHS = 100
_PRUNED_SHARE = 7 / 8


def make_recipe(design: TwoStageNetwork, examples: int, effort: float) -> Recipe:
    if design.compact:
        # As wide as the chip's flash allows: beside the cause model with one meter, and alone with more.
        several = design.shapes["phasors"][0] > 64
        widths = _convolutions(4, 12, 12, 12) | {"phasors1": 112 if several else 88, "head": 80}
        pruned = widths | {"phasors2": 96 if several else 88, "phasors3": 96 if several else 80}
        wide = {group: width if group == "tokens" else width * 5 // 4 for group, width in pruned.items()}
        steps, batch, rate, loss = 9_000, 512, 1e-2, partial(_loss, 0.01, 2.0)
    else:
        wide = _convolutions(64, 64, 128, 256) | {"head": 512}
        pruned = {
            group: width if group == "tokens" else int(width * _PRUNED_SHARE) for group, width in wide.items()
        }
        steps, batch, rate, loss = 4_000, 256, 1e-3, partial(_loss, 0.1, 0.2)
    return Recipe(
        design=design,
        widths=wide,
        pruned_widths=pruned,
        loss=loss,
        optimiser=partial(_AdamW, 0.03 if design.compact else 1e-4),
        steps=min(math.ceil(steps * effort), max(_MOST_EPOCHS * examples // batch, 1500)),
        batch=batch,
        learning_rate=rate,
        patience=None if design.compact else 3,  # of eight checks: about the paper's 10 epochs of 30
    )


def _convolutions(scale: int, fused: int, block: int, tokens: int) -> dict[str, int]:
    blocks = {"block_inner": block, "block": block, "tokens_inner": tokens, "tokens": tokens}
    return {f"scale{size}": scale for size in (3, 7, 11)} | {"fused": fused} | blocks


def _cross_entropy(logits: Any, truth: Any, smoothing: float) -> Any:
    """A truth of -1 is unknown, and costs nothing."""
    truth = tf.cast(truth, tf.int32)
    wanted = tf.one_hot(truth, logits.shape[1]) * (1 - smoothing) + smoothing / logits.shape[1]
    return tf.reduce_mean(
        tf.cast(truth >= 0, tf.float32) * -tf.reduce_sum(wanted * tf.nn.log_softmax(logits), 1)
    )


def _loss(smoothing: float, section_weight: float, outputs: list[Any], targets: dict[str, Any]) -> Any:
    """The paper's Eq. 12, with the phase and the fit beside the type."""
    types, phases, sections, fit = outputs
    return (
        _cross_entropy(types, targets["type"], smoothing)
        + section_weight * _cross_entropy(sections, targets["section"], smoothing)
        + 0.5 * _cross_entropy(phases, targets["phase"], smoothing)
        + _cross_entropy(tf.concat([tf.zeros_like(fit), fit], 1), targets["fits"], smoothing)
        # What all logits share means nothing, and would use up their int8 range.
        + 1e-3 * sum(tf.reduce_mean(tf.reduce_mean(x, 1) ** 2) for x in (types, phases, sections))
    )


class _AdamW(keras.optimizers.legacy.Adam):
    """Keras's own AdamW has no fused kernel, which a network of many small layers feels."""

    def __init__(self, decay: float, schedule: Any) -> None:
        super().__init__(schedule, beta_2=0.99, global_clipnorm=1.0)
        self._weight_decay = decay

    def _resource_apply_dense(self, gradient: Any, variable: Any, apply_state: Any = None) -> Any:
        if variable.shape.rank > 1:
            rate = apply_state[variable.device, variable.dtype.base_dtype]["lr_t"]
            variable.assign_sub(variable * (rate * self._weight_decay))
        return super()._resource_apply_dense(gradient, variable, apply_state)
