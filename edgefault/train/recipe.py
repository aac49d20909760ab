"""What a task tells the training code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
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
