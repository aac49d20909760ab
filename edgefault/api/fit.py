"""Data in, a pruned and quantised model out."""

import os
from pathlib import Path
from typing import Any

import edgefault
from edgefault.api import model_file
from edgefault.api.model import Model
from edgefault.data.examples import Splits
from edgefault.errors import InputError
from edgefault.graph import read_graph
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
    rate_hz: float | None = None,
    channels: Any = None,
    scale: float | None = None,
    skip_unusable: bool = False,
    **settings: Any,
) -> Model:
    """Train, prune and quantise a model.

    `data` is "simulated" (the default), a labelled folder, an `(x, y)` pair of arrays, or a list of those.
    `rate_hz`, `channels` and `scale` describe recordings that do not describe themselves. `effort` scales the
    simulated data and the training steps. `settings` are the task's, such as `model_rate_hz` and `size`.
    """
    if not 0 < effort <= MOST_EFFORT or seed < 0:
        raise InputError(f"The effort must be above 0 and at most {MOST_EFFORT}, and the seed 0 or more.")
    given = Data.of(data, rate_hz=rate_hz, channels=channels, scale=scale, skip_unusable=skip_unusable)
    specification, splits = make_task(task, settings).suited_to(given, settings).examples(given, seed, effort)
    sources = [
        Path(source).name if isinstance(source, str | os.PathLike) else "arrays" for source in given.recorded
    ]
    record = {"data": given.origin, "sources": sources, "seed": seed, "effort": effort}
    load_tensorflow()
    return train_model(specification, splits, specification.recipe(splits.train, effort), record)


def train_model(specification: Task, splits: Splits, recipe: Recipe, record: dict[str, Any]) -> Model:
    """`record` says where the examples came from, and holds the `seed`."""
    from edgefault.deploy.convert import convert
    from edgefault.train import loop, stages

    trained = stages.train(recipe, splits.train, splits.validation, record["seed"])
    tflite = convert(trained.quantisation_aware, trained.calibration[:64].inputs)
    graph = read_graph(tflite)
    specification = specification.calibrated(graph, splits.validation)
    scores = specification.score(Pipeline(specification, graph).outputs(splits.test), splits.test)
    float_scores = specification.score(loop.predictor(trained.network.model)(splits.test), splits.test)
    scores |= {f"float_{name}": value for name, value in float_scores.items() if name.endswith("accuracy")}
    training = record | {"edgefault": edgefault.__version__, "widths": recipe.pruned_widths, "scores": scores}
    return Model(
        specification, training, tflite, model_file.pack_weights(stages.export_weights(trained.network))
    )
