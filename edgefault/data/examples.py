"""What a network trains on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Examples:
    inputs: list[np.ndarray]
    """The front end's int8 output: an array per network input, with a row per example."""
    targets: dict[str, np.ndarray]
    weights: np.ndarray
    """How often training draws each example, relative to the others."""

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: np.ndarray | slice) -> "Examples":
        targets = {name: values[rows] for name, values in self.targets.items()}
        return Examples([values[rows] for values in self.inputs], targets, self.weights[rows])

    @staticmethod
    def join(parts: Sequence["Examples"]) -> "Examples":
        return Examples(
            [np.concatenate(values) for values in zip(*(part.inputs for part in parts), strict=True)],
            {name: np.concatenate([part.targets[name] for part in parts]) for name in parts[0].targets},
            np.concatenate([part.weights for part in parts]),
        )


@dataclass(frozen=True)
class Splits:
    train: Examples
    validation: Examples
    test: Examples
