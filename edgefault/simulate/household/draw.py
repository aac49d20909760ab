"""Random values for circuit parameters."""

import math

import numpy as np


class Draw:
    """Calling it draws uniformly."""

    def __init__(self, *seed: int) -> None:
        self.generator = np.random.default_rng(seed)

    def __call__(self, low: float, high: float) -> float:
        return low + (high - low) * self.generator.random()

    def log(self, low: float, high: float) -> float:
        return math.exp(self(math.log(low), math.log(high)))

    def small(self, most: float) -> float:
        """From zero up, mostly small."""
        return most * self(0, 1) * self(0, 1)

    def normal(self, spread: float) -> float:
        return spread * self.generator.standard_normal()

    def chance(self, probability: float) -> bool:
        return self.generator.random() < probability

    def integer(self, low: int, high: int) -> int:
        """Both ends included."""
        return int(self.generator.integers(low, high + 1))

    def one_of(self, names: list[str]) -> str:
        return names[self.integer(0, len(names) - 1)]
