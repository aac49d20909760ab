"""The locate task: its settings, and where each of its parts is."""

import math
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from edgefault.data import read_labelled
from edgefault.data.adc import Adc
from edgefault.data.examples import Examples, Splits
from edgefault.errors import InputError
from edgefault.graph import Graph
from edgefault.reference.disturbance import NOMINAL_COUNTS, RECORD_FRAMES
from edgefault.reference.locate import pipeline as reference
from edgefault.reference.locate.decision import TYPES, Calibration, weight_table
from edgefault.reference.locate.inputs import input_shapes
from edgefault.simulate.feeder.feeder import EARTHINGS, Feeder, Site
from edgefault.tasks.locate import answers, config, records, scoring
from edgefault.tasks.locate.meters import MeteredEvent, read_event, sources_in
from edgefault.tasks.locate.setup import Scales, Setup
from edgefault.tasks.task import Data, Pipeline, Task
from edgefault.train.recipe import Recipe

ABLATIONS = ("M0", "M1", "M2", "M3", "M4")
MOST_METERS = 40
_UNCALIBRATED = {"type_temperature": 1.0, "section_temperature": 1.0, "least_fit": 0.0}


@dataclass(frozen=True)
class LocateTask(Task):
    name: ClassVar[str] = "locate"

    feeder: Any = "ieee33"
    """A shipped feeder's name, a file, or a pandapower network."""
    meters: list[str] = field(default_factory=list, hash=False)
    """Buses, by name. By default the substation's alone."""
    ties: str = "open"
    earthing: str = "10"
    mains_hz: int = 50
    full_scale_a: float = 0.0
    """By default the least power of two that holds a short circuit at the substation."""
    size: str = "compact"
    ablation: str = "M4"
    layout: dict[str, Any] = field(default_factory=dict, hash=False)
    """The feeder's data and the front end's scales, once they have been read."""
    calibration: dict[str, float] = field(default_factory=_UNCALIBRATED.copy, hash=False)

    def __post_init__(self) -> None:
        for what, value, choices in (
            ("mains frequency", self.mains_hz, (50, 60)),
            ("ties", self.ties, ("open", "closed")),
            ("size", self.size, ("compact", "paper")),
            ("ablation", self.ablation, ABLATIONS),
        ):
            if value not in choices:
                raise InputError(f"The {what} must be {' or '.join(map(str, choices))}, not {value}.")
        given = (
            self.meters
            if isinstance(self.meters, list | tuple | range | np.ndarray)
            else str(self.meters).split(",")
        )
        names = [str(bus).strip() for bus in given]
        if len(set(names)) < len(names) or len(names) > MOST_METERS:
            raise InputError(f"Give at most {MOST_METERS} meters, at different buses.")
        earthing = str(self.earthing)
        if earthing not in EARTHINGS and not earthing.replace(".", "", 1).isdecimal():
            raise InputError(
                f"The earthing must be {', '.join(EARTHINGS)} or a resistor's ohms, not {earthing}."
            )
        for name, tidy in (("meters", names), ("earthing", earthing), ("mains_hz", int(self.mains_hz))):
            object.__setattr__(self, name, tidy)
        if self.layout:
            design_a = self.layout["scales"]["design_full_scale_a"]
            if not design_a / 16 <= self.full_scale_a <= design_a * 4:
                raise InputError(
                    f"The sensor's full scale must be {design_a / 16:g} to {design_a * 4:g} A here, "
                    f"not {self.full_scale_a:g}."
                )

    def suited_to(self, data: Data, chosen: Collection[str]) -> "LocateTask":
        if self.layout:
            self._check_same_feeder()
        elif data.recorded and "mains_hz" not in chosen:
            stated_hz = {item.recording.mains_hz for item in read_labelled(data.recorded, **data.reading)}
            if {round(hz, -1) for hz in stated_hz if hz} == {60}:
                return replace(self, mains_hz=60).with_layout()
        return self.with_layout()

    def _check_same_feeder(self) -> None:
        """Fine-tuning keeps the network's inputs and outputs."""
        from edgefault.simulate.feeder.reading import read_feeder

        stored = Feeder.from_description(self.layout["feeder"])
        is_given_again = self.feeder != stored.name or Path(stored.name).is_file()
        if (is_given_again and read_feeder(self.feeder) != stored) or len(self.meters) != len(
            self.layout["scales"]["loads_a"]
        ):
            raise InputError(
                f"The model to start from is for another feeder ({stored.name}) or number of meters. "
                "Fit a new one without --from."
            )

    def with_layout(self) -> "LocateTask":
        if self.layout:
            return replace(self, feeder=self.layout["feeder"]["name"])
        from edgefault.simulate.feeder.reading import read_feeder

        feeder = read_feeder(self.feeder)
        task = replace(self, feeder=feeder.name, meters=self.meters or feeder.buses[:1])
        scales = Scales.of(task._site(feeder))
        return replace(
            task,
            full_scale_a=float(self.full_scale_a or scales.design_full_scale_a),
            layout={"feeder": feeder.described(), "scales": asdict(scales)},
        )

    def _site(self, feeder: Feeder) -> Site:
        buses = [feeder.bus_index(name) for name in self.meters]
        return Site(feeder, buses, self.ties == "closed", self.earthing, self.mains_hz)

    @cached_property
    def setup(self) -> Setup:
        task = self.with_layout()
        site = task._site(Feeder.from_description(task.layout["feeder"]))
        return Setup(site, Scales(**task.layout["scales"]), task.full_scale_a, self.size == "paper")

    def calibration_for(self, graph: Graph) -> Calibration:
        types, _, sections, fit = graph.outputs
        return Calibration(
            weight_table(types.scale / self.calibration["type_temperature"]),
            weight_table(sections.scale / self.calibration["section_temperature"]),
            math.ceil(self.calibration["least_fit"] / fit.scale) + fit.zero_point,
        )

    def signal_specification(self) -> dict[str, Any]:
        setup = self.setup
        feeder, adc = setup.site.feeder, Adc(setup.rate_hz, setup.full_scale_a)
        return {
            "rate_hz": adc.rate_hz,
            "mains_hz": self.mains_hz,
            "mains_v": round(feeder.kv * 1000),
            "adc_bits": 16,
            "full_scale_a": adc.full_scale_a,
            "full_scale_v": round(feeder.peak_v * 32768 / NOMINAL_COUNTS, 1),
            "anti_alias": f"Butterworth, order {adc.anti_alias_order}, {adc.anti_alias_hz:g} Hz",
            "window_s": RECORD_FRAMES / adc.rate_hz,
            "feeder": feeder.name,
            "meters": setup.meter_names,
            "ties": self.ties,
            "earthing": self.earthing if self.earthing in EARTHINGS else f"{self.earthing} ohm",
        }

    def examples(self, data: Data, seed: int, effort: float) -> tuple[Task, Splits]:
        from edgefault.tasks.locate.examples import make_splits

        task = self.with_layout()
        return task, make_splits(task.setup, data, seed, effort)

    def recipe(self, examples: Examples, effort: float) -> Recipe:
        from edgefault.tasks.locate.recipe import make_recipe

        return make_recipe(self.design(), len(examples), effort)

    def design(self) -> Any:
        from edgefault.networks.locate import TwoStageNetwork

        shapes, sections = input_shapes(self.setup.front), len(self.setup.site.feeder.lines)
        return TwoStageNetwork(
            shapes, len(TYPES), sections, self.size == "compact", ABLATIONS.index(self.ablation)
        )

    def calibrated(self, graph: Graph, validation: Examples) -> Task:
        return replace(
            self, calibration=scoring.calibrate(Pipeline(self, graph).outputs(validation), validation)
        )

    def score(self, outputs: list[np.ndarray], examples: Examples) -> dict[str, Any]:
        return scoring.score_stages(outputs, examples.targets, self.setup.site.feeder.sections)

    def front_sources(self, graph: Graph) -> dict[str, str]:
        return {"locate_config.h": config.header(self.setup, self.calibration_for(graph))}

    def network_inputs(self, signal: np.ndarray) -> list[np.ndarray]:
        return reference.front_end(self.setup.front, signal)[0]

    def reference_decisions(self, graph: Graph, signal: np.ndarray) -> np.ndarray:
        return reference.decide(self.setup.front, self.calibration_for(graph), graph, signal)

    def parity_signals(self, decisions: int, seed: int) -> Iterator[np.ndarray]:
        from edgefault.tasks.locate.simulated import parity_signals

        return parity_signals(self.setup, decisions, seed)

    def sources_in(self, paths: Any) -> list[Any]:
        return sources_in(self.setup.meter_names, paths)

    def read(self, source: Any, **reading: Any) -> MeteredEvent:
        return read_event(self.setup.meter_names, source, **reading)

    def signal_of(self, recording: MeteredEvent) -> np.ndarray:
        return np.concatenate([cut.record for cut in records.prepare(self.setup, recording).cuts])

    def predict(self, pipeline: Pipeline, recording: MeteredEvent) -> dict[str, Any]:
        return answers.answer(self.setup, pipeline, recording)

    def evaluate(self, pipeline: Pipeline, data: Data, seed: int, effort: float) -> dict[str, Any]:
        from edgefault.tasks.locate.evaluation import evaluate_recorded

        if not data.recorded:
            return self.evaluate_under(pipeline, "test", seed, effort, baseline=False)
        scores = evaluate_recorded(self.setup, pipeline, data)
        if data.simulated:
            scores["simulated"] = self.evaluate_under(pipeline, "test", seed, effort, baseline=False)
        return scores

    def evaluate_under(
        self, pipeline: Pipeline, conditions: str, seed: int, effort: float, *, baseline: bool
    ) -> dict[str, Any]:
        from edgefault.tasks.locate.evaluation import evaluate_simulated

        calibration = self.calibration_for(pipeline.graph)
        return evaluate_simulated(self.setup, calibration, pipeline, conditions, seed, effort, baseline)

    def simulate(self, folder: Path, count: int, seed: int) -> list[Path]:
        from edgefault.tasks.locate.simulated import named_conditions, write_events

        return write_events(self.setup, folder, count, seed, named_conditions("test", self.setup))
