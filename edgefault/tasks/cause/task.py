"""The cause task: its settings, and where each of its parts is."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from edgefault.data import Recording
from edgefault.data.examples import Examples, Pool, Splits
from edgefault.errors import InputError
from edgefault.graph import Graph
from edgefault.reference.cause import pipeline as reference
from edgefault.reference.cause import window
from edgefault.reference.cause.maps import Front
from edgefault.reference.disturbance import CYCLE_FRAMES
from edgefault.tasks.cause import config, scoring
from edgefault.tasks.cause.records import cut_recording
from edgefault.tasks.task import Data, Pipeline, Task
from edgefault.train.recipe import Recipe

SIMULATED_CLASSES = ("equipment", "foreign_object", "lightning")
UNCERTAIN = "uncertain"
TRAINING_EVENTS, VALIDATION_EVENTS, TEST_EVENTS = 30_000, 1_500, 3_000
_LEAST_EVENTS = 60


@dataclass(frozen=True)
class CauseTask(Task):
    name: ClassVar[str] = "cause"

    mains_hz: int = 50
    """Of the device and the simulator. On the host, a model reads records of either mains."""
    size: str = "compact"
    full_scale_a: float = 16384.0
    """Of the device's current sensors. No answer depends on it."""
    least_confidence: float = 0.5
    """Under this, the answer is `uncertain`."""
    pretrained: bool = True
    """Whether a fit to records starts from the shipped model."""

    shortcut: bool = False
    """Whether the classes also see the map's own means. A compact fit to records turns it on."""

    # The paper's Table 2, and then its Table 3.
    resblock: bool = True
    cbam: bool = True
    batch_norm: bool = True
    power: bool = True
    month: bool = True
    hour: bool = True

    # What fitting finds.
    classes: tuple[str, ...] = SIMULATED_CLASSES
    temperature: float = 1.0
    knows_steady: bool = False
    """Whether it has learnt from records in which nothing happens."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "classes", tuple(self.classes))
        if self.mains_hz not in (50, 60):
            raise InputError(f"The mains frequency must be 50 or 60, not {self.mains_hz}.")
        if self.size not in ("compact", "paper"):
            raise InputError(f"The size must be compact or paper, not {self.size}.")
        if not (0 <= self.least_confidence <= 1 and 0 < self.temperature < math.inf):
            raise InputError("least_confidence must be 0 to 1, and the temperature above 0.")
        if not 2 <= len(self.classes) <= reference.MOST_CLASSES or UNCERTAIN in self.classes:
            raise InputError(
                f"The labels must name 2 to {reference.MOST_CLASSES} classes, none of them {UNCERTAIN!r}, "
                f"and these name {len(self.classes)}: {', '.join(self.classes[:30])}. Change the labels."
            )

    @property
    def front(self) -> Front:
        return Front(self.size == "compact", self.power, self.month, self.hour)

    @property
    def calibration(self) -> reference.Calibration:
        return reference.Calibration(self.temperature, self.least_confidence)

    def signal_specification(self) -> dict[str, Any]:
        return {
            "rate_hz": CYCLE_FRAMES * self.mains_hz,
            "mains_hz": self.mains_hz,
            "mains_v": 0,  # any
            "adc_bits": 16,
            "full_scale_a": self.full_scale_a,
            "window_s": window.CYCLES / self.mains_hz,
            "classes": list(self.classes),
        }

    def examples(self, data: Data, seed: int, effort: float) -> tuple[Task, Splits]:
        """Simulated; records go through `pool`."""
        from edgefault.tasks.cause.simulated import TEST, TRAINING, VALIDATION

        task = replace(self, classes=SIMULATED_CLASSES)
        sizes = {TRAINING: TRAINING_EVENTS, VALIDATION: VALIDATION_EVENTS, TEST: TEST_EVENTS}
        return task, Splits(*(task._simulated(size * effort, part, seed) for part, size in sizes.items()))

    def pool(self, data: Data, seed: int, effort: float, chosen: Collection[str]) -> tuple["CauseTask", Pool]:
        from edgefault.tasks.cause.recorded import RecordPool, Records
        from edgefault.tasks.cause.simulated import TRAINING

        found = Records.read(data)
        is_stamped = any(cut.time for cut in found.cuts)
        mains_hz = int(np.bincount([cut.mains_hz for cut in found.cuts]).argmax())
        task = replace(
            self,
            classes=tuple(sorted({*found.labels, *(SIMULATED_CLASSES if data.simulated else ())})),
            mains_hz=self.mains_hz if "mains_hz" in chosen else mains_hz,
            # Else the invented seasons of pre-training would sway the first record that has a time.
            month=self.month and is_stamped,
            hour=self.hour and is_stamped,
            shortcut=self.shortcut if "shortcut" in chosen else self.size == "compact",
            knows_steady=not all(cut.disturbed for cut in found.cuts),
        )
        simulated = task._simulated(TEST_EVENTS * effort, TRAINING, seed) if data.simulated else None
        return task, RecordPool.of(found, task.front, task.classes, seed, simulated)

    def usual_start(self) -> str | None:
        has_its_network = self.size == "compact" and self.resblock and self.cbam and self.batch_norm
        return self.name if self.pretrained and has_its_network else None

    def test_examples(self, seed: int, effort: float) -> Examples:
        from edgefault.tasks.cause.simulated import TEST

        return self._simulated(TEST_EVENTS * effort, TEST, seed)

    def _simulated(self, count: float, stream: int, seed: int) -> Examples:
        from edgefault.tasks.cause.simulated import simulated_examples

        events = max(math.ceil(count), _LEAST_EVENTS)
        return simulated_examples(self.front, self.classes, events, stream, seed, self.mains_hz)

    def recipe(self, examples: Examples, effort: float) -> Recipe:
        from edgefault.tasks.cause.recipe import make_recipe

        return make_recipe(self.design(), examples, effort)

    def design(self) -> Any:
        from edgefault.networks.cause import ResBlockCbamCnn

        front = self.front
        switches = (self.resblock, self.cbam, self.batch_norm, self.shortcut)
        return ResBlockCbamCnn(front.shape, len(self.classes), front.compact, *switches)

    def calibrated(self, graph: Graph, validation: Examples) -> "CauseTask":
        return self.calibrated_on(Pipeline(self, graph).outputs(validation)[0], validation)

    def calibrated_on(self, logits: np.ndarray, examples: Examples) -> "CauseTask":
        labels, groups = examples.targets["label"], examples.targets["group"]
        return replace(self, temperature=scoring.best_temperature(logits, labels, groups))

    def score(self, outputs: list[np.ndarray], examples: Examples) -> dict[str, Any]:
        labels, groups = examples.targets["label"], examples.targets["group"]
        scores = scoring.label_scores(labels, outputs[0].argmax(axis=1), groups, self.classes)
        calibrated = outputs[0] / self.temperature
        return scores | scoring.confidence_scores(calibrated, labels, groups, self.least_confidence)

    def front_sources(self, graph: Graph) -> dict[str, str]:
        return {"cause_config.h": config.header(self.front, self.calibration, graph)}

    def network_inputs(self, signal: np.ndarray) -> list[np.ndarray]:
        return [reference.maps_of(self.front, reference.windows_of(signal))]

    def reference_decisions(self, graph: Graph, signal: np.ndarray) -> np.ndarray:
        return reference.decide(self.front, self.calibration, graph, signal)

    def parity_signals(self, decisions: int, seed: int) -> Iterator[np.ndarray]:
        from edgefault.tasks.cause.simulated import parity_signals

        return parity_signals(decisions, seed)

    def signal_of(self, recording: Recording) -> np.ndarray:
        return cut_recording(recording).record

    def predict(self, pipeline: Pipeline, recording: Recording) -> dict[str, Any]:
        cut = cut_recording(recording)
        (decision,) = self.reference_decisions(pipeline.graph, cut.record)
        if not (cut.disturbed or self.knows_steady):
            return {"label": UNCERTAIN, "confidence": 0.0, "note": "No disturbance was found in it."}
        logits = decision["logits"][None, : len(self.classes)]
        shares = reference.confidences(self.calibration, pipeline.graph, logits)[0] / reference.CERTAIN
        likeliest = self.classes[decision["label"]]
        onset_s = cut.start_s + int(decision["onset_frame"]) / (CYCLE_FRAMES * cut.mains_hz)
        return {
            "label": UNCERTAIN if decision["uncertain"] else likeliest,
            "confidence": int(decision["confidence"]) / reference.CERTAIN,
            **({"likeliest": likeliest} if decision["uncertain"] else {}),
            "onset_s": max(onset_s, 0.0),
            "probabilities": dict(zip(self.classes, shares.tolist(), strict=True)),
        }

    def evaluate(self, pipeline: Pipeline, data: Data, seed: int, effort: float) -> dict[str, Any]:
        from edgefault.tasks.cause.recorded import Records

        parts = [Records.read(data).examples(self.front, self.classes)] if data.recorded else []
        if data.simulated:
            if not set(SIMULATED_CLASSES) <= set(self.classes):
                raise InputError(
                    f"The simulator makes {', '.join(SIMULATED_CLASSES)}, and this model knows "
                    f"{', '.join(self.classes)}. Give labelled records to evaluate it on."
                )
            parts.append(self.test_examples(seed, effort))
            parts[-1].targets["group"] = -1 - parts[-1].targets["group"]  # apart from the records' groups
        examples = pipeline.scored = Examples.join(parts)
        scores = self.score(pipeline.outputs(examples), examples)
        return scores | self._without_true_times(pipeline, examples, seed)

    def _without_true_times(self, pipeline: Pipeline, examples: Examples, seed: int) -> dict[str, float]:
        (maps,), is_time = examples.inputs, np.isin(self.front.channels, ("month", "hour"))
        if not maps[..., is_time].any():
            return {}
        others = {"shuffled_time": np.random.default_rng(seed).permutation(maps), "no_time": 0 * maps}
        scores = {}
        for name, other in others.items():
            logits = pipeline.outputs(replace(examples, inputs=[np.where(is_time, other, maps)]))[0]
            scores[f"{name}_accuracy"] = float(np.mean(logits.argmax(axis=1) == examples.targets["label"]))
        return scores

    def simulate(self, folder: Path, count: int, seed: int) -> list[Path]:
        from edgefault.tasks.cause.simulated import write_events

        return write_events(folder, count, seed, self.mains_hz)
