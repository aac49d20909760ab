"""What a task tells the training code."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

    from edgefault.networks.layers.builder import Design

INPUT_SCALE = 1 / 64
"""A front end's int8 values are the network's inputs as they are: zero point 0, and this scale."""


@dataclass(frozen=True)
class Recipe:
    design: "Design"
    widths: dict[str, int]
    pruned_widths: dict[str, int]
    loss: Callable[[list[Any], dict[str, Any]], Any]
    """A batch's mean loss, from the network's outputs and the examples' targets."""
    optimiser: Callable[[Any], Any]
    """From a learning-rate schedule."""
    steps: int
    batch: int
    learning_rate: float
    patience: int | None = None
    """Validation checks without a gain before a stage stops early."""
    tuning_steps: int | None = None
    """When starting from a model. By default, a share of `steps`."""
    tuning_rate_share: float = 0.025
    class_layer: str = ""
    """The dense layer that gives the logits of `targets["label"]`, if the data decides the classes."""
    class_priors: dict[str | None, float] = field(default_factory=dict)
    """For each group of that layer's inputs, the spread of logits expected of it before any example."""
    start: dict[str, "np.ndarray"] | None = None
    """Folded weights, at `pruned_widths`, to fine-tune. Without those of `class_layer`, it is fitted anew."""
