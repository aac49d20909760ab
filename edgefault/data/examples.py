"""What a network trains on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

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


class Pool(Protocol):
    """Labelled records, too few to spare a test set, from which folds are cut."""

    @property
    def records(self) -> Examples:
        """An example per record, as `predict` would see it. Its targets hold `label` and `group` numbers."""

    def training(self, rows: np.ndarray) -> Examples:
        """What may be learnt from those records alone. The weights add up to the independent cases."""

    def baseline(self, train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        """The labels that a simple model, fitted to some rows, gives to others."""
