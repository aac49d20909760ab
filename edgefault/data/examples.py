"""What a network trains on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from edgefault.data.spill import Rows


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
    def join(parts: Iterable["Examples"]) -> "Examples":
        """Large inputs go to disk, so the parts of a generator need never be in memory together."""
        if isinstance(parts, list) and len(parts) == 1:
            return parts[0]
        inputs: list[Rows] = []
        targets, weights = [], []
        for part in parts:
            inputs = inputs or [Rows(values) for values in part.inputs]
            for rows, values in zip(inputs, part.inputs, strict=True):
                rows.add(values)
            targets.append(part.targets)
            weights.append(part.weights)
        return Examples(
            [rows.finish() for rows in inputs],
            {name: np.concatenate([part[name] for part in targets]) for name in targets[0]},
            np.concatenate(weights),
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
