"""How ResBlock-CBAM-CNN is trained."""

import math
from functools import partial
from typing import Any

import tensorflow as tf

from edgefault.data.examples import Examples
from edgefault.networks.cause import CLASS_LAYER, WIDTHS, ResBlockCbamCnn
from edgefault.simulate.causes.events import Course
from edgefault.train.radam import RAdam
from edgefault.train.recipe import Recipe

_L2 = 1e-4  # lambda in the paper's Eq. 10
_WIDE = {"block1": 20, "block2": 20, "block3": 12, "embedding": 40}
_STEPS_A_CASE, _TUNING_STEPS_A_CASE = 30, 6


def make_recipe(design: ResBlockCbamCnn, examples: Examples, effort: float) -> Recipe:
    """Training starts wider, and prunes to the widths of Table 1."""
    most_steps, batch = (14_000, 64) if design.compact else (4_000, 32)
    cases = float(examples.weights.sum())
    return Recipe(
        design=design,
        widths=_WIDE,
        pruned_widths=WIDTHS,
        loss=_loss,
        optimiser=partial(RAdam, l2=_L2),
        steps=math.ceil(effort * min(most_steps, max(_STEPS_A_CASE * cases, 1000))),
        batch=batch,
        learning_rate=8e-3 if design.compact else 3e-3,
        tuning_steps=math.ceil(effort * min(most_steps / 5, _TUNING_STEPS_A_CASE * cases)),
        # With a few dozen cases, faster tuning only learns their wrong labels.
        tuning_rate_share=0.025 * min(cases / 100, 1.0),
        class_layer=CLASS_LAYER,
        class_priors={"embedding": 0.8, None: 1.2},
    )


def _loss(outputs: list[Any], targets: dict[str, Any]) -> Any:
    """A target of -1 is unknown, and its one-hot row is zeros."""
    logits, _, course = outputs
    classes = logits.shape[-1]
    # Switching has no cause, so there the network learns to favour none.
    no_fault = tf.cast(tf.equal(targets["course"], int(Course.NO_FAULT)), tf.float32)[:, None]
    wanted = tf.one_hot(targets["label"], classes) + no_fault / classes
    between = tf.stack([-course[:, -2], course[:, -2]], -1) / 2
    # Users draw the line between short and long in different places, so the length itself is learnt too.
    bursts = tf.maximum(targets["burst_cycles"], 0.0)
    misses = tf.abs(course[:, -1] - 2 * tf.math.log(bursts + 0.3)) * tf.sign(bursts)
    errors = (
        _cross_entropy(wanted, logits)
        + _cross_entropy(tf.one_hot(targets["course"], len(Course)), course[:, :-2])
        + 0.3 * _cross_entropy(tf.one_hot(targets["between_phases"], 2), between)
        + 0.5 * tf.reduce_mean(misses)
    )
    # Small logits leave int8 its resolution where the decision is made.
    return errors + 1e-3 * tf.reduce_mean(tf.square(logits))


def _cross_entropy(wanted: Any, logits: Any) -> Any:
    return -tf.reduce_mean(tf.reduce_sum(wanted * tf.nn.log_softmax(logits), -1))
