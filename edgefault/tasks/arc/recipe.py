"""How TDDA-CNN is trained."""

import math
from typing import Any

import tensorflow as tf
import tf_keras as keras

from edgefault.networks.arc import TddaCnn
from edgefault.train.recipe import Recipe

_PAPER = {"time": (32, 64, 128), "spectrum": (32, 64, 128), "rate": (32, 64, 128)}
_PAPER_PRUNED = {"time": (28, 56, 112), "spectrum": (28, 56, 112), "rate": (28, 56, 112)}
_COMPACT = {"time": (20, 28, 32), "spectrum": (6, 6, 6), "rate": (12, 12, 12)}
_COMPACT_PRUNED = {"time": (16, 20, 24), "spectrum": (4, 4, 4), "rate": (8, 8, 8)}
_MOST_EPOCHS = 40
_FALSE_FLAG_COST = 1.2  # a breaker spends its life on normal current
_POINT_WEIGHT = 0.1


def make_recipe(design: TddaCnn, examples: int, effort: float) -> Recipe:
    steps, batch = (20_000, 256) if design.compact else (3_000, 32)
    wide, pruned = (_COMPACT, _COMPACT_PRUNED) if design.compact else (_PAPER, _PAPER_PRUNED)
    return Recipe(
        design=design,
        widths=_groups(wide, head=16),
        pruned_widths=_groups(pruned, head=12),
        loss=_loss,
        optimiser=_optimiser,
        steps=min(math.ceil(steps * effort), max(_MOST_EPOCHS * examples // batch, 1500)),
        batch=batch,
        learning_rate=1e-2 if design.compact else 2e-3,
    )


def _groups(branches: dict[str, tuple[int, int, int]], head: int) -> dict[str, int]:
    blocks = {
        f"{name}{block}": width for name, widths in branches.items() for block, width in enumerate(widths, 1)
    }
    return blocks | {"head": head}


def _loss(outputs: list[Any], targets: dict[str, Any]) -> Any:
    is_arc = tf.cast(targets["label"][:, None], tf.float32)
    logits, *embeddings = outputs
    # Small logits leave int8 its resolution where the decision is made.
    loss = _cross_entropy(logits[:, 1:] - logits[:, :1], is_arc) + 1e-4 * tf.reduce_mean(tf.square(logits))
    # Nothing else makes the 32 points of a class lie together, as a hull needs.
    return loss + _POINT_WEIGHT * _cross_entropy(sum(embeddings), is_arc)


def _cross_entropy(margins: Any, is_arc: Any) -> Any:
    missed, false = is_arc * tf.nn.softplus(-margins), (1 - is_arc) * tf.nn.softplus(margins)
    return tf.reduce_mean(missed + _FALSE_FLAG_COST * false)


def _optimiser(schedule: Any) -> Any:
    # Its fused update is far quicker than the newer class's on many small weights.
    return keras.optimizers.legacy.Adam(schedule, beta_2=0.99)
