"""The arc task: its settings, and where each of its parts is."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from edgefault.data import Recording, read_labelled
from edgefault.data.examples import Examples, Splits
from edgefault.errors import InputError
from edgefault.graph import Graph
from edgefault.progress import say
from edgefault.reference.arc import pipeline as reference
from edgefault.reference.arc.front import Front, track
from edgefault.reference.arc.inputs import input_shapes, make_inputs
from edgefault.reference.arc.score import BRANCHES, MOST_SCORE, POINTS, Scorer
from edgefault.reference.arc.trip import SERIES_LIMITS_S, Trip
from edgefault.tasks.arc import config, recordings, scoring
from edgefault.tasks.arc.prototypes import Prototypes, fit_hulls, mean_prototypes, spread_of
from edgefault.tasks.task import Data, Pipeline, Task
from edgefault.train.recipe import Recipe

RATES_HZ = (5_000, 100_000)
STRIDES = (2, 4, 8)
FULL_SCALES_A = (32, 1000)


@dataclass(frozen=True)
class ArcTask(Task):
    name: ClassVar[str] = "arc"

    model_rate_hz: int = 100_000
    mains_hz: int = 50
    mains_v: int = 230
    """Chooses the break times. Those for 230 V are the shorter, so they are safe on either."""
    full_scale_a: float = 128.0
    size: str = "compact"
    stride: int = field(default=4, metadata={"search": STRIDES})
    """Of the compact network's first convolutions."""
    decision: str = "network"
    """What scores a window: the network's logits, or the paper's hulls."""

    # The rest is learnt, and belongs to one network.
    steps: list[list[float]] = field(default_factory=list, compare=False, repr=False)
    """The scale and zero point of each of its outputs."""
    prototypes: Prototypes = field(default_factory=dict, compare=False, repr=False)
    hulls: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    arc_spread: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """The `mean` and `covariance` of the arcs' embeddings."""
    accepted: list[dict[str, Any]] = field(default_factory=list, compare=False, repr=False)
    """The normal prototypes that `adapt` has added: `load`, `centre`, squared `reach` and `parting`."""

    def __post_init__(self) -> None:
        if not RATES_HZ[0] <= self.model_rate_hz <= RATES_HZ[1] or self.model_rate_hz % 1:
            raise InputError(
                f"The model rate must be a whole number from {RATES_HZ[0]} to {RATES_HZ[1]} Hz, "
                f"not {self.model_rate_hz:g}."
            )
        if not FULL_SCALES_A[0] <= self.full_scale_a <= FULL_SCALES_A[1]:
            raise InputError(
                f"The sensor's full scale must be {FULL_SCALES_A[0]} to {FULL_SCALES_A[1]} A, "
                f"not {self.full_scale_a:g}."
            )
        for what, value, choices in (
            ("mains frequency", self.mains_hz, (50, 60)),
            ("mains voltage", self.mains_v, tuple(SERIES_LIMITS_S)),
            ("size", self.size, ("compact", "paper")),
            ("stride", self.stride, STRIDES),
            ("decision", self.decision, ("network", "hull")),
        ):
            if value not in choices:
                raise InputError(f"The {what} must be {' or '.join(map(str, choices))}, not {value}.")
        for name, kind in (
            ("model_rate_hz", int),
            ("mains_hz", int),
            ("mains_v", int),
            ("full_scale_a", float),
        ):
            object.__setattr__(self, name, kind(getattr(self, name)))

    @property
    def front(self) -> Front:
        return Front(self.model_rate_hz, self.mains_hz, self.full_scale_a, raw_window=self.size == "paper")

    def trip(self, graph: Graph) -> Trip:
        return Trip.for_mains(self.front, self.mains_v, graph.outputs[0].scale)

    @property
    def scorer(self) -> Scorer:
        hulls = self.hulls if self.decision == "hull" else {}
        faces = hulls.get("planes", {})
        scores = [round(logit / self.steps[0][0]) for logit in hulls.get("logits", [])]
        return Scorer(
            arc_planes=np.array(faces.get("arc", [])),
            normal_planes=np.array(faces.get("normal", [])),
            hull_scores=np.clip(scores, -MOST_SCORE, MOST_SCORE),
            accepted=np.reshape([added["centre"] for added in self.accepted], (-1, BRANCHES * POINTS)),
            reaches=np.array([added["reach"] for added in self.accepted]),
            partings=np.reshape([added["parting"] for added in self.accepted], (-1, BRANCHES * POINTS + 1)),
        )

    def signal_specification(self) -> dict[str, Any]:
        adc = self.front.adc
        return {
            "rate_hz": adc.rate_hz,
            "mains_hz": self.mains_hz,
            "mains_v": self.mains_v,
            "adc_bits": 16,
            "full_scale_a": adc.full_scale_a,
            "anti_alias": f"Butterworth, order {adc.anti_alias_order}, {adc.anti_alias_hz:g} Hz",
            "window_s": self.front.window_samples / adc.rate_hz,
        }

    def suited_to(self, data: Data, chosen: Collection[str]) -> Task:
        found: list[Recording] = []
        with suppress(InputError):  # `examples` lists the unusable files, with those that it refuses itself
            reading: dict[str, Any] = data.reading | {"skip_unusable": False}
            read_labelled(data.recorded, check=lambda item: found.append(item.recording), **reading)
        if not found:
            return self
        slowest_hz = round(min(recording.lowest_rate_hz for recording in found))
        stated_hz = {round(recording.mains_hz, -1) for recording in found if recording.mains_hz}
        suited: dict[str, Any] = {}
        if "model_rate_hz" not in chosen and RATES_HZ[0] <= slowest_hz < self.model_rate_hz:
            suited["model_rate_hz"] = slowest_hz
            say(f"The model's rate is that of the slowest recording: {slowest_hz} Hz.")
        if "mains_hz" not in chosen and stated_hz == {60}:
            suited["mains_hz"] = 60
        return replace(self, **suited)

    def examples(self, data: Data, seed: int, effort: float) -> tuple[Task, Splits]:
        from edgefault.tasks.arc.examples import make_splits

        return self, make_splits(self.front, data, seed, effort)

    def recipe(self, examples: Examples, effort: float) -> Recipe:
        from edgefault.tasks.arc.recipe import make_recipe

        return make_recipe(self.design(), len(examples), effort)

    def design(self) -> Any:
        from edgefault.networks.arc import TddaCnn

        return TddaCnn(input_shapes(self.front), compact=self.size == "compact", stride=self.stride)

    def calibrated(self, graph: Graph, validation: Examples) -> Task:
        if self.accepted:
            say("What was adapted belonged to the old network. Adapt this model again if need be.")
        embeddings = reference.judge(self.scorer, graph, validation.inputs)[1]
        return replace(
            self,
            steps=[[float(output.scale), int(output.zero_point)] for output in graph.outputs],
            prototypes=mean_prototypes(embeddings, validation.targets),
            hulls=fit_hulls(embeddings, validation.targets["label"]),
            arc_spread=spread_of(embeddings[validation.targets["label"] == 1]),
            accepted=[],
        )

    def score(self, outputs: list[np.ndarray], examples: Examples) -> dict[str, Any]:
        margins = outputs[0][:, 1] - outputs[0][:, 0]
        if self.steps:
            branches = zip(outputs[1:], self.steps[1:], strict=True)
            embeddings = np.hstack([np.rint(values / scale) + zero for values, (scale, zero) in branches])
            margins = self.scorer.scores(margins, embeddings)
        return scoring.score_windows(margins > 0, examples.targets)

    def front_sources(self, graph: Graph) -> dict[str, str]:
        return {"arc_config.h": config.header(self.front, self.scorer, self.trip(graph))}

    def network_inputs(self, signal: np.ndarray) -> list[np.ndarray]:
        return make_inputs(self.front, track(self.front, signal.ravel()), slice(None))[0]

    def reference_decisions(self, graph: Graph, signal: np.ndarray) -> np.ndarray:
        return reference.decide(self.front, self.scorer, self.trip(graph), graph, signal.ravel())

    def parity_signals(self, decisions: int, seed: int) -> Iterator[np.ndarray]:
        from edgefault.tasks.arc.parity_signals import parity_signals

        return parity_signals(self.front, decisions, seed)

    def signal_of(self, recording: Recording) -> np.ndarray:
        return np.concatenate(list(recordings.sample(self.front, recording)))[:, None]

    def predict(self, pipeline: Pipeline, recording: Recording) -> dict[str, Any]:
        return recordings.predict(self.front, pipeline, recording)

    def evaluate(self, pipeline: Pipeline, data: Data, seed: int, effort: float) -> dict[str, Any]:
        from edgefault.tasks.arc.evaluation import evaluate

        return evaluate(self.front, self.scorer, pipeline, data, seed, effort)

    def evaluate_under(
        self, pipeline: Pipeline, conditions: str, seed: int, effort: float, *, baseline: bool
    ) -> dict[str, Any]:
        from edgefault.tasks.arc.evaluation import evaluate_in_noise

        if baseline:
            raise InputError("The arc task has no baseline. Leave it out.")
        return evaluate_in_noise(self.front, pipeline, conditions, seed, effort)

    def simulate(self, folder: Path, count: int, seed: int) -> list[Path]:
        from edgefault.tasks.arc.simulated import write_scenes

        return write_scenes(self.front, folder, count, seed)
