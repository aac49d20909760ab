"""The most accurate network within limits on time, flash and RAM."""

import bisect
import itertools
import math
from dataclasses import asdict, dataclass, fields, replace
from functools import cache, partial
from typing import Any

import numpy as np

from edgefault.data.examples import Examples
from edgefault.deploy.cost import count_cost
from edgefault.deploy.profile import estimated_ms
from edgefault.errors import InputError
from edgefault.graph import read_graph
from edgefault.parallel import spread
from edgefault.progress import say
from edgefault.tasks.task import Pipeline, Task
from edgefault.train.quiet import as_a_job, load_tensorflow
from edgefault.train.recipe import Recipe

_WIDTH_SCALES = (0.25, 0.35, 0.5, 0.65, 0.8, 1.0, 1.25, 1.6, 2.0)
_DEEPER_PRUNING = 1.5
_TRIAL_SHARE = 0.06  # of the training's steps
_MOST_TRIAL_EXAMPLES = 100_000  # each worker gets a copy
_MARGIN = 1.01  # trained scales select slightly different code from untrained ones


@dataclass(frozen=True)
class Budget:
    """Limits on a model's whole pipeline: front end, network and decision."""

    time_ms: float | None = None
    """For a decision: counted instructions, at an estimated one a cycle and 400 MHz."""
    flash_bytes: int | None = None
    ram_bytes: int | None = None
    weight_bytes: int | None = None

    def __post_init__(self) -> None:
        if not self.limits or not all(0 < limit < math.inf for limit in self.limits.values()):
            raise InputError("A budget needs at least one limit, and each must be above zero.")

    @classmethod
    def of(cls, limits: "Budget | dict[str, float]") -> "Budget":
        names = [field.name for field in fields(cls)]
        if isinstance(limits, Budget):
            return limits
        if not isinstance(limits, dict) or not set(limits) <= set(names):
            raise InputError(f"A budget is a dict with any of {', '.join(names)}, not {limits!r}.")
        chosen: dict[str, Any] = limits
        return cls(**chosen)

    @property
    def limits(self) -> dict[str, float]:
        return {name: limit for name, limit in asdict(self).items() if limit is not None}

    def excess(self, cost: dict[str, float], margin: float = 1.0) -> list[str]:
        return [
            f"{name} {cost[name]:,g} against {limit:,g}"
            for name, limit in self.limits.items()
            if cost[name] * (1 if name == "weight_bytes" else margin) > limit
        ]


@dataclass(frozen=True)
class Candidate:
    specification: Task
    width_scale: float = 1.0
    pruned_from: float = 1.0
    """How much wider than usual the training starts."""

    def shape(self, recipe: Recipe) -> Recipe:
        """Groups that the task does not prune keep their widths: the design may depend on them."""
        free = [group for group, width in recipe.widths.items() if width > recipe.pruned_widths[group]]
        pruned = {group: _kernel_width(recipe.pruned_widths[group] * self.width_scale) for group in free}
        growth = {group: recipe.widths[group] / recipe.pruned_widths[group] for group in free}
        wide = {group: round(pruned[group] * growth[group] * self.pruned_from) for group in free}
        return replace(
            recipe,
            design=self.specification.design(),
            widths=recipe.widths | wide,
            pruned_widths=recipe.pruned_widths | pruned,
        )


def search(
    budget: Budget, specification: Task, train: Examples, validation: Examples, seed: int, effort: float
) -> Candidate:
    """Each variant of the task gets the greatest widths that fit; short trainings then choose among them.

    A task's setting has variants if its field has `metadata={"search": values}`, the cheapest last.
    """
    load_tensorflow()
    recipe, sample = specification.recipe(train, effort), train[:256]

    @cache
    def excess(candidate: Candidate) -> list[str]:
        from edgefault.deploy.convert import convert
        from edgefault.train.trial import untrained

        tflite = convert(untrained(candidate.shape(recipe), sample), sample[:8].inputs)
        return budget.excess(measure(candidate.specification, tflite), _MARGIN)

    fitting = []
    for variant in _variants(specification):
        say(f"Counting the cost of {_describe(variant)}")
        ladder = [Candidate(variant, scale) for scale in _WIDTH_SCALES]
        if fit_count := bisect.bisect_left(ladder, True, key=lambda candidate: bool(excess(candidate))):
            fitting.append(ladder[fit_count - 1])
    if not fitting:
        smallest = excess(Candidate(_variants(specification)[-1], _WIDTH_SCALES[0]))
        raise InputError(f"Even the smallest network is over the budget: {', '.join(smallest)}. Raise it.")

    rows = np.sort(np.random.default_rng(seed).permutation(len(train))[:_MOST_TRIAL_EXAMPLES])
    trial = partial(_trial, train[rows], validation, seed, math.ceil(recipe.steps * _TRIAL_SHARE))
    losses = dict(zip(fitting, spread(trial, fitting, "Trying networks", least=2), strict=True))
    deeper = replace(min(losses, key=losses.__getitem__), pruned_from=_DEEPER_PRUNING)
    (losses[deeper],) = spread(trial, [deeper], "Trying a wider start")
    return min(losses, key=losses.__getitem__)


def _trial(train: Examples, validation: Examples, seed: int, steps: int, candidate: Candidate) -> float:
    with as_a_job():
        load_tensorflow()
        from edgefault.train.trial import trial_loss

        recipe = replace(candidate.specification.recipe(train, 1.0), steps=steps)
        return trial_loss(candidate.shape(recipe), train, validation, seed)


def measure(specification: Task, tflite: bytes) -> dict[str, float]:
    """A model's cost, under a budget's names."""
    graph = read_graph(tflite)
    signal = np.concatenate(list(specification.parity_signals(48, 0)))
    cost = count_cost(Pipeline(specification, graph), signal, every=8)
    return asdict(cost) | {"time_ms": estimated_ms(cost.instructions), "weight_bytes": graph.weight_bytes}


def _kernel_width(width: float) -> int:
    """The kernels take channels four at a time."""
    return max(round(width), 2) if width < 4 else 4 * round(width / 4)


def _searched(specification: Task) -> dict[str, tuple[Any, ...]]:
    return {
        field.name: field.metadata["search"] for field in fields(specification) if "search" in field.metadata
    }


def _variants(specification: Task) -> list[Task]:
    choices = _searched(specification)
    return [
        replace(specification, **dict(zip(choices, values, strict=True)))
        for values in itertools.product(*choices.values())
    ]


def _describe(variant: Task) -> str:
    return ", ".join(f"{name} {getattr(variant, name)}" for name in _searched(variant)) or "each width"
