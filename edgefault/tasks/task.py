"""What the one path through training, conversion, deployment and parity asks of a task."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from edgefault.data import find_recordings, read
from edgefault.data.examples import Examples, Splits
from edgefault.device.native import NativePipeline
from edgefault.errors import InputError
from edgefault.graph import Graph
from edgefault.train.recipe import Recipe

_DECISIONS_WORTH_COMPILING = 3000


@dataclass(frozen=True)
class Data:
    """What a user gave as data."""

    simulated: bool
    recorded: list[Any] = field(default_factory=list)
    reading: dict[str, Any] = field(default_factory=dict)
    """Arguments for `read_labelled`."""

    @classmethod
    def of(cls, data: Any, **reading: Any) -> "Data":
        sources = data if isinstance(data, list) else [] if data is None else [data]
        recorded = [source for source in sources if not (isinstance(source, str) and source == "simulated")]
        return cls(not recorded or len(recorded) < len(sources), recorded, reading)

    @property
    def source_names(self) -> list[str]:
        return [
            Path(each).name if isinstance(each, str | os.PathLike) else "arrays" for each in self.recorded
        ]

    @property
    def origin(self) -> str:
        return "mixed" if self.simulated and self.recorded else "simulated" if self.simulated else "recorded"


@dataclass(frozen=True)
class Task(ABC):
    """A frozen dataclass whose fields, plain JSON values, say what a model is for; its file stores them.

    Methods import what is slow to load (TensorFlow, simulators) themselves, so `predict` starts quickly.
    Signals are int16 ADC samples of shape (frames, channels).
    """

    name: ClassVar[str]

    @abstractmethod
    def signal_specification(self) -> dict[str, Any]:
        """At least `rate_hz`, `mains_hz`, `mains_v`, `adc_bits` and `full_scale_a`."""

    def suited_to(self, data: Data, chosen: Collection[str]) -> "Task":
        """The task with each setting that the user has not `chosen` taken from the data, where it can be."""
        return self

    @abstractmethod
    def examples(self, data: Data, seed: int, effort: float) -> tuple["Task", Splits]:
        """The splits, and the task with whatever the data decides, such as its classes."""

    @abstractmethod
    def recipe(self, examples: Examples, effort: float) -> Recipe: ...

    @abstractmethod
    def design(self) -> Any:
        """The network's `Design`."""

    def calibrated(self, graph: Graph, validation: Examples) -> "Task":
        """The task with whatever its decision learns from the int8 network."""
        return self

    @abstractmethod
    def score(self, outputs: list[np.ndarray], examples: Examples) -> dict[str, Any]:
        """At least `accuracy` and `macro_f1`, from the network's outputs as real numbers."""

    @abstractmethod
    def front_sources(self, graph: Graph) -> dict[str, str]:
        """The generated C that `core/<name>/` needs, but for the network."""

    @abstractmethod
    def network_inputs(self, signal: np.ndarray) -> list[np.ndarray]: ...

    @abstractmethod
    def reference_decisions(self, graph: Graph, signal: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def parity_signals(self, decisions: int, seed: int) -> Iterator[np.ndarray]: ...

    def sources_in(self, paths: Any) -> list[Any]:
        """Each thing among these files and folders that gets one answer."""
        return list(find_recordings(paths))

    def read(self, source: Any, **reading: Any) -> Any:
        """What `signal_of` and `predict` take: a `Recording`, or several under one `name`."""
        if isinstance(source, Mapping):
            raise InputError(f"The {self.name} task has no meters. Give it one recording at a time.")
        return read(source, **reading)

    @abstractmethod
    def signal_of(self, recording: Any) -> np.ndarray:
        """The recording as the device's ADC would see it. Refuses one that the model is not for."""

    @abstractmethod
    def predict(self, pipeline: "Pipeline", recording: Any) -> dict[str, Any]:
        """At least `label` and `confidence`."""

    @abstractmethod
    def evaluate(self, pipeline: "Pipeline", data: Data, seed: int, effort: float) -> dict[str, Any]: ...

    def evaluate_under(
        self, pipeline: "Pipeline", conditions: str, seed: int, effort: float, *, baseline: bool
    ) -> dict[str, Any]:
        """`evaluate` on data simulated under named conditions, with a simpler model's scores if asked."""
        raise InputError(f"The {self.name} task has no other conditions and no baseline. Leave both out.")

    @abstractmethod
    def simulate(self, folder: Path, count: int, seed: int) -> list[Path]:
        """Writes labelled recordings."""


@dataclass(eq=False)
class Pipeline:
    """A task with its int8 network: everything from ADC samples to decisions."""

    specification: Task
    graph: Graph
    scored: Examples | None = None
    """The examples of the last evaluation that made any, so that its report need not simulate them again."""
    _decisions_asked: float = 0

    @property
    def task(self) -> str:
        return self.specification.name

    def pipeline_sources(self) -> dict[str, str]:
        return dict(self._sources)

    @cached_property
    def _sources(self) -> dict[str, str]:
        from edgefault.deploy.compiler import compile_graph

        return (
            self.specification.front_sources(self.graph) | compile_graph(self.graph, f"{self.task}_net").files
        )

    @cached_property
    def native(self) -> NativePipeline:
        return NativePipeline(self)

    def is_worth_compiling(self, decisions: float) -> bool:
        """Whether these decisions, with those asked for before, take the reference longer than a compiler."""
        self._decisions_asked += decisions
        return self._decisions_asked > _DECISIONS_WORTH_COMPILING

    def outputs(self, examples: Examples) -> list[np.ndarray]:
        """The int8 network's outputs, as real numbers."""
        from edgefault.reference.network import run_network

        outputs = zip(run_network(self.graph, examples.inputs), self.graph.outputs, strict=True)
        return [(values.astype(np.float32) - tensor.zero_point) * tensor.scale for values, tensor in outputs]
