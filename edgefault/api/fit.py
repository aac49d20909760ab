"""Data in, a pruned and quantised model out."""

import os
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

import edgefault
from edgefault.api import cross_validation, model_file
from edgefault.api.budget import Budget, measure, search
from edgefault.api.cross_validation import LearnsFromFew
from edgefault.api.model import Model, load
from edgefault.data.examples import Examples, Pool, Splits
from edgefault.errors import InputError
from edgefault.graph import read_graph
from edgefault.progress import say
from edgefault.resume import resuming
from edgefault.tasks import make_task
from edgefault.tasks.task import Data, Pipeline, Task
from edgefault.train.quiet import load_tensorflow
from edgefault.train.recipe import Recipe

MOST_EFFORT = 20


def fit(
    task: str = "arc",
    data: Any = None,
    *,
    seed: int = 0,
    effort: float = 1.0,
    start_from: Model | str | os.PathLike[str] | None = None,
    folds: int | None = None,
    budget: Budget | dict[str, float] | None = None,
    rate_hz: float | None = None,
    channels: Any = None,
    scale: float | None = None,
    skip_unusable: bool = False,
    resume: bool = True,
    **settings: Any,
) -> Model:
    """Train, prune and quantise a model.

    `data` is "simulated" (the default), a labelled folder, an `(x, y)` pair of arrays, or a list of those.
    `rate_hz`, `channels` and `scale` describe recordings that do not describe themselves. `effort` scales the
    simulated data and the training steps. `settings` are the task's, such as `model_rate_hz` and `size`.

    `start_from` is a model to fine-tune, whose settings then hold unless they are given. A task that learns
    from a few records is scored by cross-validation in `folds` grouped folds, and then fitted to them all.
    `budget` limits `time_ms`, `flash_bytes`, `ram_bytes` or `weight_bytes`, and the network is sized to it.
    With `resume`, it keeps checkpoints, and goes on from those of the same fit if that was interrupted.
    """
    if not 0 < effort <= MOST_EFFORT or seed < 0:
        raise InputError(f"The effort must be above 0 and at most {MOST_EFFORT}, and the seed 0 or more.")
    limits = None if budget is None else Budget.of(budget)
    given = Data.of(data, rate_hz=rate_hz, channels=channels, scale=scale, skip_unusable=skip_unusable)
    start = start_from if start_from is None or isinstance(start_from, Model) else load(start_from)
    if start and start.task != task:
        raise InputError(f"The model to start from is for {start.task}, not {task}. Give a {task} model.")
    if limits and start:
        raise InputError("A model to start from has its size already. Give a budget or a model, not both.")
    inherited = asdict(start.specification) if start else {}
    specification = make_task(task, inherited | settings).suited_to(given, inherited | settings)
    record = {"data": given.origin, "sources": given.source_names, "seed": seed, "effort": effort}
    with resuming(resume):
        return _fit(specification, given, start, limits, folds, settings, record)


def _fit(
    specification: Task,
    given: Data,
    start: Model | None,
    limits: Budget | None,
    folds: int | None,
    settings: dict[str, Any],
    record: dict[str, Any],
) -> Model:
    task, seed, effort = specification.name, record["seed"], record["effort"]
    if given.recorded and isinstance(specification, LearnsFromFew):
        if limits:
            raise InputError(
                f"A few records cannot size a network. Fit a {task} model to the budget on simulated data, "
                "then fit the records --from it."
            )
        if not start and (usual := specification.usual_start()):
            start = load(usual)
        specification, pool = specification.pool(given, seed, effort, settings)
        learner = _Learner.of(specification, start, seed, effort)
        return _fit_through_folds(learner, pool, folds, record | _lineage(start, record))
    if folds is not None:
        raise InputError(f"--folds is for labelled records of whole events, and this {task} fit has none.")
    specification, splits = specification.examples(given, seed, effort)
    if limits:
        return fit_to_budget(limits, specification, splits, record)
    recipe = _Learner.of(specification, start, seed, effort).recipe(splits.train)
    return train_model(specification, splits, recipe, record | _lineage(start, record))


def fit_to_budget(budget: Budget, specification: Task, splits: Splits, record: dict[str, Any]) -> Model:
    best = search(budget, specification, splits.train, splits.validation, record["seed"], record["effort"])
    recipe = best.shape(best.specification.recipe(splits.train, record["effort"]))
    model = train_model(best.specification, splits, recipe, record)
    cost = measure(model.specification, model.tflite)
    if excess := budget.excess(cost):
        raise InputError(
            f"The trained network came out over the budget: {', '.join(excess)}. Lower that limit a little."
        )
    return replace(model, training=model.training | {"budget": budget.limits, "cost": cost})


def train_model(specification: Task, splits: Splits, recipe: Recipe, record: dict[str, Any]) -> Model:
    """`record` says where the examples came from, and holds the `seed`."""
    from edgefault.train.loop import predictor

    network, tflite = _train(recipe, splits.train, splits.validation, record["seed"])
    graph = read_graph(tflite)
    specification = specification.calibrated(graph, splits.validation)
    scores = specification.score(Pipeline(specification, graph).outputs(splits.test), splits.test)
    float_scores = specification.score(predictor(network.model)(splits.test), splits.test)
    scores |= {f"float_{name}": value for name, value in float_scores.items() if name.endswith("accuracy")}
    return _model(specification, network, tflite, record | {"scores": scores})


@dataclass(frozen=True)
class _Learner:
    """All that a training needs but its examples. It can be sent to another process."""

    specification: Task
    seed: int
    effort: float
    widths: dict[str, int] | None = None
    weights: dict[str, np.ndarray] | None = None
    keeps_classes: bool = True

    @classmethod
    def of(cls, specification: Task, start: Model | None, seed: int, effort: float) -> "_Learner":
        if start is None:
            return cls(specification, seed, effort)
        ours, theirs = (getattr(task, "classes", None) for task in (specification, start.specification))
        weights = model_file.unpack_weights(start.float_weights)
        return cls(specification, seed, effort, start.training["widths"], weights, ours == theirs)

    def recipe(self, examples: Examples) -> Recipe:
        load_tensorflow()
        recipe = self.specification.recipe(examples, self.effort)
        if self.weights is None or self.widths is None:
            return recipe
        dropped = None if self.keeps_classes else recipe.class_layer
        kept = {key: values for key, values in self.weights.items() if key.rpartition(".")[0] != dropped}
        return replace(recipe, pruned_widths=self.widths, start=kept)

    def learn(self, examples: Examples) -> tuple[Any, bytes]:
        """No examples can be spared for validation, so a draw from these only guards against divergence."""
        shares = examples.weights / examples.weights.sum()
        drawn = np.random.default_rng(self.seed).choice(len(examples), 256, p=shares)
        return _train(self.recipe(examples), examples, examples[drawn], self.seed)

    def judge(self, train: Examples, test: Examples) -> tuple[np.ndarray, np.ndarray]:
        network, tflite = self.learn(train)
        from edgefault.train.loop import predictor

        exact = Pipeline(self.specification, read_graph(tflite)).outputs(test)
        return exact[0], predictor(network.model)(test)[0]


def _fit_through_folds(learner: _Learner, pool: Pool, folds: int | None, record: dict[str, Any]) -> Model:
    records, task = pool.records, learner.specification
    assert isinstance(task, LearnsFromFew)
    dealt = cross_validation.deal_folds(
        records.targets["label"], records.targets["group"], folds, learner.seed
    )
    found = cross_validation.out_of_fold(pool, dealt, learner.judge, learner.seed)
    calibrated = task.calibrated_on(found.logits, records)
    scores = cross_validation.fold_scores(calibrated, records, found)
    network, tflite = learner.learn(pool.training(np.arange(len(records))))
    return _model(calibrated, network, tflite, record | {"scores": scores})


def _train(recipe: Recipe, examples: Examples, validation: Examples, seed: int) -> tuple[Any, bytes]:
    """The float network and the .tflite."""
    from edgefault.deploy.convert import convert
    from edgefault.train import stages

    trained = stages.train(recipe, examples, validation, seed)
    return trained.network, convert(trained.quantisation_aware, trained.calibration[:64].inputs)


def _model(specification: Task, network: Any, tflite: bytes, record: dict[str, Any]) -> Model:
    from edgefault.train.stages import export_weights

    training = record | {"edgefault": edgefault.__version__, "widths": network.builder.widths}
    return Model(specification, training, tflite, model_file.pack_weights(export_weights(network)))


def _lineage(start: Model | None, record: dict[str, Any]) -> dict[str, Any]:
    if start is None:
        return {}
    learnt_from = start.learnt_from
    if again := sorted(set(learnt_from) & set(record["sources"])):
        say(f"The starting model has seen {', '.join(again)}: if that is this data, the scores flatter.")
    identity = start.identity
    return {"started_from": {"hash": identity["hash"], "data": identity["data"], "sources": learnt_from}}
