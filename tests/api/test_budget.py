from dataclasses import dataclass, field

import joblib
import numpy as np
import pytest

import edgefault
from edgefault.api import budget
from edgefault.api.budget import Budget, Candidate
from edgefault.data.examples import Examples
from edgefault.train.recipe import Recipe

EXAMPLES = Examples([np.zeros((4, 1))], {}, np.ones(4))


@dataclass(frozen=True)
class Toy:
    stride: int = field(default=2, metadata={"search": (1, 2, 4)})

    def design(self):
        return self.stride

    def recipe(self, *_):
        return Recipe(self.stride, {"a": 24, "fixed": 6}, {"a": 16, "fixed": 6}, None, None, 100, 1, 0.1)


@pytest.fixture
def toy_costs(monkeypatch):
    """Time is width over stride; the loss falls with width, and suffers at the greatest stride."""
    monkeypatch.setattr("edgefault.train.trial.untrained", lambda recipe, _: recipe)
    monkeypatch.setattr("edgefault.deploy.convert.convert", lambda recipe, _: recipe)
    monkeypatch.setattr(
        budget, "measure", lambda task, recipe: {"time_ms": recipe.pruned_widths["a"] / task.stride}
    )
    monkeypatch.setattr(
        "edgefault.train.trial.trial_loss",
        lambda recipe, *_: 1 / recipe.pruned_widths["a"] + (recipe.design == 4),
    )
    with joblib.parallel_config("sequential"):
        yield


def test_the_search_takes_the_widest_that_fits_of_the_variant_that_learns_best(toy_costs):
    best = budget.search(Budget(time_ms=11), Toy(), EXAMPLES, EXAMPLES, 0, 1)
    recipe = best.shape(Toy().recipe())
    assert (recipe.design, recipe.pruned_widths) == (2, {"a": 20, "fixed": 6})


def test_a_hopeless_budget_is_refused_with_the_least_cost(toy_costs):
    with pytest.raises(edgefault.InputError, match=r"time_ms 1 against 0\.5"):
        budget.search(Budget(time_ms=0.5), Toy(), EXAMPLES, EXAMPLES, 0, 1)


def test_training_starts_wider_than_it_ends_at_any_scale():
    for scale in (0.25, 1, 2):
        recipe = Candidate(Toy(), scale).shape(Toy().recipe())
        assert recipe.widths["a"] > recipe.pruned_widths["a"] == 16 * scale


@pytest.mark.parametrize("limits", [{}, {"time_ms": 0}, {"flash": 10}, 5])
def test_a_meaningless_budget_is_refused_at_once(limits):
    with pytest.raises(edgefault.InputError, match="budget"):
        edgefault.fit("arc", budget=limits)


def test_the_shipped_breaker_is_counted_within_its_budget():
    model = edgefault.load("arc")
    cost = budget.measure(model.specification, model.tflite)
    assert model.pipeline.graph.macs < cost["instructions"] <= 500_000
    assert cost["weight_bytes"] < cost["flash_bytes"] < 64 * 1024
    assert 8 * 1024 < cost["ram_bytes"] < 16 * 1024
