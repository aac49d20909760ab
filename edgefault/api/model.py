"""A trained model, and what can be done with it."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from edgefault import progress
from edgefault.api import model_file
from edgefault.data import read_labelled
from edgefault.data.unusable import report_unusable
from edgefault.errors import InputError
from edgefault.files import replacing
from edgefault.graph import read_graph
from edgefault.paths import SHIPPED_MODELS
from edgefault.tasks import make_task
from edgefault.tasks.task import Data, Pipeline, Task
from edgefault.train.quiet import load_tensorflow


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    specification: Task
    training: dict[str, Any]
    """`data` (simulated, recorded or mixed), `sources`, `seed`, `effort`, `widths` and `scores`."""
    tflite: bytes
    float_weights: bytes

    def __repr__(self) -> str:
        return f"<edgefault.Model {self.identity}>"

    @property
    def task(self) -> str:
        return self.specification.name

    @property
    def scores(self) -> dict[str, Any]:
        """On the test split of the data that it was fitted to."""
        return dict(self.training["scores"])

    @property
    def learnt_from(self) -> list[str]:
        """The sources of its own fit, and of the models that it started from."""
        return [*self.training["sources"], *self.training.get("started_from", {}).get("sources", [])]

    @property
    def identity(self) -> dict[str, Any]:
        """What the model is for. The hash covers all that decides its answers."""
        settings = json.dumps(asdict(self.specification)).encode()
        return {
            "task": self.task,
            "hash": hashlib.sha256(settings + self.tflite).hexdigest()[:16],
            "data": self.training["data"],
            **self.specification.signal_specification(),
        }

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.specification, read_graph(self.tflite))

    def predict(
        self,
        source: Any,
        *,
        rate_hz: float | None = None,
        channels: Any = None,
        scale: float | None = None,
        report: str | os.PathLike[str] | None = None,
    ) -> dict[str, Any]:
        """The answer for one file, array or `Recording`: its `file`, `label` and `confidence`, and more.

        An event that several meters saw is a folder, or a mapping from each meter's bus to its record.
        `report` is an HTML file to write, which explains the answer.
        """
        page = _page_path(report)
        recording = self.specification.read(source, rate_hz=rate_hz, channels=channels, scale=scale)
        found = self.specification.predict(self.pipeline, recording)
        answer = {"file": recording.name, **found, "trained_on": self.training["data"]}
        if page:
            from edgefault.api.report import write_prediction

            write_prediction(self, recording, answer, page)
        return answer

    def predict_all(self, paths: Any, *, skip_unusable: bool = False, **reading: Any) -> list[dict[str, Any]]:
        """`predict` on files and folders. One error lists every file that cannot be used."""
        files, answers, reasons = self.specification.sources_in(paths), [], []
        if reading.get("report") is not None and len(files) > 1:
            raise InputError(f"A report explains one event, and these are {len(files)}. Give one of them.")
        for path in progress.track(files, "Predicting") if len(files) > 1 else files:
            try:
                answers.append(self.predict(path, **reading))
            except InputError as error:
                reasons.append(str(error))
        report_unusable(reasons, len(answers), skip_unusable)
        return answers

    def evaluate(
        self,
        data: Any = None,
        *,
        seed: int = 1,
        effort: float = 1.0,
        conditions: str | None = None,
        baseline: bool = False,
        report: str | os.PathLike[str] | None = None,
        **reading: Any,
    ) -> dict[str, Any]:
        """Scores on labelled recordings or, without any, on simulated scenes that no training has seen.

        `conditions` names harder ones to simulate, and `baseline` adds a tree model's scores. `report` is an
        HTML file to write, which shows the scores and what lies behind them.
        """
        page, given = _page_path(report), Data.of(data, **reading)
        if given.recorded and (conditions or baseline):
            raise InputError("Conditions and the baseline are simulated. Give no recordings with them.")
        sources = given.source_names
        if page and given.recorded:  # they are gone through twice, which an iterator would not allow
            given = replace(given, recorded=read_labelled(given.recorded, **given.reading))
        task, pipeline = self.specification, replace(self.pipeline)
        if conditions or baseline:
            found = task.evaluate_under(pipeline, conditions or "test", seed, effort, baseline=baseline)
        else:
            found = task.evaluate(pipeline, given, seed, effort)
        scores = {"data": given.origin, **found}
        if page:
            from edgefault.api.report import Evaluation, write_evaluation

            write_evaluation(
                self, Evaluation(pipeline, given, conditions, seed, effort, scores), sources, page
            )
        return scores

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(Path(path)) as scratch:
            scratch.write_bytes(self.to_bytes())

    def to_bytes(self) -> bytes:
        description = {"task": self.task, "settings": asdict(self.specification), "training": self.training}
        return model_file.pack(json.loads(json.dumps(description)), self.tflite, self.float_weights)

    def to_keras(self) -> Any:
        """The pruned float network, as a `tf_keras` model. Its inputs are the front end's values over 64."""
        load_tensorflow()
        from edgefault.train.stages import restore

        weights = model_file.unpack_weights(self.float_weights)
        return restore(self.specification.design(), self.training["widths"], weights).model

    def with_settings(self, **settings: Any) -> "Model":
        """The same network with other task settings. Its scores no longer hold, so they are dropped."""
        task = make_task(self.task, asdict(self.specification) | settings)
        return replace(self, specification=task, training=self.training | {"scores": {}})

    # The rest is what `edgefault.deploy` asks of a model; deploy/contract.py describes it.

    def with_sensor(self, full_scale_a: float) -> "Model":
        return (
            self
            if full_scale_a == self.identity["full_scale_a"]
            else self.with_settings(full_scale_a=full_scale_a)
        )

    def pipeline_sources(self) -> dict[str, str]:
        return self.pipeline.pipeline_sources()

    def network_inputs(self, signal: np.ndarray) -> list[np.ndarray]:
        return self.specification.network_inputs(signal)

    def reference_decisions(self, signal: np.ndarray) -> np.ndarray:
        return self.specification.reference_decisions(self.pipeline.graph, signal)

    def parity_signals(self, decisions: int, seed: int) -> Iterator[np.ndarray]:
        return self.specification.parity_signals(decisions, seed)

    def read_signals(self, data: list[Any], **reading: Any) -> Iterator[np.ndarray]:
        task = self.specification
        return (task.signal_of(task.read(source, **reading)) for source in task.sources_in(data))


def _page_path(report: str | os.PathLike[str] | None) -> Path | None:
    """Refuses a bad one before the work, not after it."""
    if report is None:
        return None
    from edgefault.report.page import check_page_path

    check_page_path(Path(report))
    return Path(report)


def load(model: str | os.PathLike[str]) -> Model:
    """A model file, or a shipped model by its name."""
    shipped = {path.stem: path for path in SHIPPED_MODELS.glob("*.efm")}
    path = shipped[model] if isinstance(model, str) and model in shipped else Path(model)
    if not path.is_file():
        raise InputError(
            f"{model}: there is no such model file. The shipped models are {', '.join(sorted(shipped))}."
        )
    if path.stat().st_size > model_file.MOST_BYTES:
        raise model_file.too_large(str(model))
    description, tflite, weights = model_file.unpack(path.read_bytes(), str(model))
    return Model(
        make_task(description["task"], description["settings"]), description["training"], tflite, weights
    )
