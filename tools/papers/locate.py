"""The two-stage network's tables, on simulated events."""

from dataclasses import replace
from functools import cache

import numpy as np

import edgefault
from edgefault.api.fit import train_model
from edgefault.data.examples import Splits
from edgefault.reference.locate.inputs import PAPER_CHANNELS
from edgefault.simulate.feeder.scenes import Conditions
from edgefault.simulate.feeder.sensors import NOISES
from edgefault.tasks.locate import simulated
from edgefault.tasks.locate.examples import TEST_EVENTS
from edgefault.tasks.locate.task import LocateTask
from edgefault.tasks.task import Data
from edgefault.train.quiet import load_tensorflow
from papers import beside, head, row

_SITE = {"meters": ["1", "6", "12", "23", "29"], "ties": "closed"}
_STAGE_TITLES = ("Accuracy", "Precision", "Recall", "Macro F1")
_TYPE = ("accuracy", "macro_precision", "macro_recall", "macro_f1")
_SECTION = tuple(f"section_{name}" for name in _TYPE)
_CASCADE_TITLES = ("False trips", "Missed faults", "Effective location")
_CASCADE = ("false_trip_rate", "missed_fault_rate", "effective_location_rate")
_ABLATION = {
    "M0": (87.35, 88.91, 86.95, 87.92),
    "M1": (89.28, 90.78, 87.02, 88.86),
    "M2": (90.52, 92.05, 90.54, 91.29),
    "M3": (93.95, 95.06, 92.34, 93.68),
    "M4": (94.22, 95.16, 94.19, 93.94),
}
_ABLATION_TEST_EVENTS = 4_500
_LEVELS_DB = range(35, 0, -5)


def _cells(scores: dict, names: tuple[str, ...], paper: tuple[float, ...]) -> list[str]:
    return [beside(scores[name], theirs) for name, theirs in zip(names, paper, strict=True)]


def _stages(scores: dict, first: tuple[float, ...], second: tuple[float, ...]) -> None:
    head("Stage", *_STAGE_TITLES)
    row("Type", *_cells(scores, _TYPE, first))
    row("Section", *_cells(scores, _SECTION, second))


def _cascade(scores: dict, paper: tuple[float, ...]) -> None:
    head(*_CASCADE_TITLES)
    row(*_cells(scores, _CASCADE, paper))


@cache
def _shipped() -> dict:
    return edgefault.load("locate-5").evaluate()


@cache
def _town(effort: float) -> dict:
    return edgefault.fit("locate", feeder="town7", meters=range(1, 8), ties="closed", effort=effort).evaluate(
        effort=0.5
    )


def _splits(task: LocateTask, effort: float) -> Splits:
    load_tensorflow()
    _, splits = task.examples(Data(simulated=True), 0, effort)
    test = simulated.simulated_examples(task.setup, Conditions(), _ABLATION_TEST_EVENTS, 1, simulated.TEST)
    return replace(splits, test=test)


def ablation(effort: float) -> None:
    whole = LocateTask(**_SITE).with_layout()
    splits = _splits(whole, effort)
    head("Model", *_STAGE_TITLES)
    for name, paper in _ABLATION.items():
        task = replace(whole, ablation=name)
        scores = train_model(task, splits, task.recipe(splits.train, effort), {"seed": 0}).scores
        row(name, *_cells(scores, _SECTION, paper))


def power_ablation(effort: float) -> None:
    """Only the paper size has P and Q, so this is its input and its layers, narrowed to train in minutes."""
    task = LocateTask(size="paper", **_SITE).with_layout()
    splits = _splits(task, effort)
    compact = replace(task, size="compact").recipe(splits.train, effort)
    widths = {group: max(width // 8, 24) for group, width in task.recipe(splits.train, effort).widths.items()}
    widths |= {group: 8 for group in widths if group.startswith("scale")}
    recipe = replace(compact, design=task.design(), widths=widths, pruned_widths=widths, batch=128)
    channel = np.arange(splits.train.inputs[0].shape[-1]) % PAPER_CHANNELS
    head("Channels", "Type", "Section", *_CASCADE_TITLES[1:])
    for title, kept, paper in (
        ("Without P and Q", PAPER_CHANNELS - 2, (94.57, 92.15, 4.62, 87.54)),
        ("With them", PAPER_CHANNELS, (98.61, 94.22, 0.83, 93.62)),
    ):
        parts = (splits.train, splits.validation, splits.test)
        masked = Splits(*(replace(part, inputs=[part.inputs[0] * (channel < kept)]) for part in parts))
        scores = train_model(task, masked, recipe, {"seed": 0}).scores
        row(title, *_cells(scores, ("accuracy", "section_accuracy", *_CASCADE[1:]), paper))


def noise_curves(effort: float) -> None:
    model = edgefault.load("locate-5")
    head(f"Type / section, {TEST_EVENTS * effort:,.0f} events", *(f"{level} dB" for level in _LEVELS_DB))
    for noise in NOISES:
        found = [model.evaluate(conditions=f"{noise}:{level}", effort=effort) for level in _LEVELS_DB]
        row(f"`{noise}`", *(f"{100 * s['accuracy']:.1f} / {100 * s['section_accuracy']:.1f}" for s in found))


TABLES = {
    "1": lambda _: _stages(_shipped(), (98.61, 97.84, 98.64, 98.23), (94.22, 95.16, 94.19, 93.94)),
    "2": lambda _: _cascade(_shipped(), (0.96, 0.83, 93.62)),
    "4": lambda effort: _stages(_town(effort), (96.23, 97.66, 96.55, 97.08), (93.19, 93.42, 93.19, 93.05)),
    "5": lambda effort: _cascade(_town(effort), (3.82, 1.56, 91.85)),
    "7": ablation,
    "power": power_ablation,
    "noise": noise_curves,
}
