"""TDDA-CNN's tables on simulated households, at the compact size.

Tables 6, 7, 9 and 11 test the shipped model. The others train a float network for each row.
"""

import math
from dataclasses import replace
from functools import cache, partial

import numpy as np

import edgefault
from edgefault.data.examples import Examples
from edgefault.reference.arc.pipeline import judge
from edgefault.reference.arc.score import POINTS, inside, points
from edgefault.simulate.household import scenes
from edgefault.simulate.household.appliances import APPLIANCES, PAPER_LOADS
from edgefault.simulate.household.faults import with_series_arc
from edgefault.simulate.household.noise import Noise
from edgefault.simulate.household.standard import RUNNING_S, Case
from edgefault.tasks.arc import simulated
from edgefault.tasks.arc.examples import TEST_SCENES, TRAINING_SCENES
from edgefault.tasks.arc.hulls import Boundary
from edgefault.tasks.arc.prototypes import HULL_SHARES
from edgefault.tasks.arc.simulated import Purpose
from edgefault.tasks.arc.task import ArcTask
from edgefault.tasks.arc.trip_test import TripTest
from edgefault.tasks.task import Data
from edgefault.train.quiet import load_tensorflow
from papers import beside, head, row

_TASK = ArcTask()
_TEST_SEED = 1
_DECIBELS = (30, 20, 10, 5, 0, -5)
_IN_NOISE = {
    "white": (99.63, 98.58, 97.51, 96.41, 92.31, 87.15),
    "impulse": (99.59, 98.54, 97.48, 96.39, 91.20, 86.10),
    "periodic": (99.64, 99.22, 98.56, 97.49, 93.82, 89.12),
}
# Ellipse, rectangle, mixture, hull, and corrected hull.
_REGIONS = {
    "fluorescent_lamp": (95.45, 96.15, 97.75, 96.45, 99.70),
    "led_lamps": (94.30, 95.55, 96.10, 95.75, 99.65),
    "vacuum_cleaner": (88.80, 88.55, 89.45, 89.20, 99.70),
    "switching_supply": (94.85, 93.25, 95.65, 94.50, 99.70),
    "water_dispenser": (94.70, 94.75, 98.85, 97.65, 99.65),
    "refrigerator": (87.90, 85.45, 94.45, 88.25, 99.65),
    "induction_cooker": (95.75, 95.15, 98.85, 96.45, 99.65),
    "microwave_oven": (97.90, 95.05, 99.25, 98.75, 99.85),
    "water_heater": (96.45, 95.80, 98.45, 97.45, 99.70),
    "washing_machine": (87.70, 96.55, 98.15, 97.10, 99.70),
    "bathroom_heater": (98.50, 96.90, 98.30, 97.85, 99.85),
    "electric_iron": (97.65, 96.45, 98.20, 96.95, 99.75),
}
_ACTIONS = {1: ("98 to 160", 0), 2: ("96 to 178", 0), 3: ("103 to 182", 0), 4: ("114 to 186", 1)}
_TRIALS = 100


@cache
def _steady(noise: Noise | None = None) -> Examples:
    return simulated.steady_examples(_TASK.front, TEST_SCENES, _TEST_SEED, noise)


@cache
def _splits(effort: float) -> tuple[Examples, Examples]:
    splits = _TASK.examples(Data(simulated=True), 0, effort)[1]
    return splits.train, splits.validation


def _trained(train: Examples, validation: Examples, effort: float, test: Examples, **design):
    """Whether each test window is right, and the pruned network's parameters."""
    load_tensorflow()
    import tf_keras as keras

    from edgefault.train.loop import Trainer, predictor
    from edgefault.train.stages import from_scratch

    keras.utils.set_random_seed(0)
    recipe = _TASK.recipe(train, effort)
    recipe = replace(recipe, design=replace(recipe.design, **design))
    model = from_scratch(recipe, Trainer(recipe, train, validation, 0)).model
    return predictor(model)(test)[0].argmax(axis=1) == test.targets["label"], model.count_params()


@cache
def _variant(effort: float, **design):
    return _trained(*_splits(effort), effort, _steady(), **design)


def _ablation(title: str, rows: dict, effort: float) -> None:
    head(title, "Accuracy", "Parameters")
    for name, (design, paper) in rows.items():
        right, parameters = _variant(effort, **design)
        row(name, beside(right.mean(), paper), f"{parameters:,}")


def matrices(effort: float) -> None:
    load_tensorflow()
    from edgefault.networks.layers.tdda import tdda

    rows = {
        "None": ({"attention": None}, 91.12),
        "A1": ({"attention": partial(tdda, matrices=("A1",))}, 96.78),
        "A0 + A1": ({"attention": partial(tdda, matrices=("A0", "A1"))}, 98.96),
        "A0 + A1 + A2": ({}, 99.63),
    }
    _ablation("TDDA's matrices", rows, effort)


def attention(effort: float) -> None:
    load_tensorflow()
    from edgefault.networks.layers.cbam import cbam

    def squeeze_and_excite(net, x, group, size):
        weights = net.dense(net.dense(net.op("mean", x, axes=[1, 2]), size, relu=True), group, gated=False)
        return net.op("multiply", x, net.op("reshape", net.op("sigmoid", weights), shape=[1, 1, x.shape[-1]]))

    def efficient_channels(net, x, _group, _size):
        means = net.op("reshape", net.op("mean", x, axes=[1, 2]), shape=[1, x.shape[-1], 1])
        weights = net.op("sigmoid", net.conv(means, 1, (1, 3)))
        return net.op("multiply", x, net.op("reshape", weights, shape=[1, 1, x.shape[-1]]))

    rows = {
        "SE": ({"attention": squeeze_and_excite}, 93.37),
        "CBAM": ({"attention": partial(cbam, kernel=3)}, 97.74),
        "ECA": ({"attention": efficient_channels}, 89.38),
        "TDDA": ({}, 99.63),
    }
    _ablation("Attention", rows, effort)


def branches(effort: float) -> None:
    rows = {
        "Time": ({"branches": ("time",)}, 98.81),
        "Time and spectrum": ({"branches": ("time", "spectrum")}, 99.31),
        "All three": ({}, 99.65),
    }
    _ablation("Branches", rows, effort)


@cache
def _shipped():
    return edgefault.load("arc")


def _judged(examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    return judge(_shipped().specification.scorer, _shipped().pipeline.graph, examples.inputs)


def _shipped_accuracy(examples: Examples) -> float:
    return float(np.mean((_judged(examples)[0] > 0) == examples.targets["label"]))


def confusion(_effort: float) -> None:
    flagged, is_arc = _judged(_steady())[0] > 0, _steady().targets["label"] == 1
    head("Precision", "Recall", "False positives", "False negatives", "Accuracy")
    ours = (is_arc[flagged], flagged[is_arc], flagged[~is_arc], ~flagged[is_arc], flagged == is_arc)
    row(*map(beside, map(np.mean, ours), (99.75, 99.41, 0.174, 0.594, 99.65)))


def noises(_effort: float) -> None:
    head("Noise", *(f"{decibels} dB" for decibels in _DECIBELS))
    for kind, paper in _IN_NOISE.items():
        sets = (_steady.__wrapped__(Noise(kind, decibels)) for decibels in _DECIBELS)
        row(kind, *map(beside, map(_shipped_accuracy, sets), paper))


def specialists(effort: float) -> None:
    """What is left to learn: each network trains on the steady loads, in the very noise of its test."""
    head("Noise", "Trained on it alone", "Shipped")
    count = math.ceil(TRAINING_SCENES * effort)
    for kind, decibels in (("white", 5), ("white", -5)):
        noise, paper = Noise(kind, decibels), _IN_NOISE[kind][_DECIBELS.index(decibels)]
        train, validation = (
            simulated.steady_examples(_TASK.front, size, _TEST_SEED + offset, noise)
            for size, offset in ((count, 1), (count // 20, 2))
        )
        right, _ = _trained(train, validation, effort, _steady(noise))
        row(
            f"{kind}, {decibels} dB",
            beside(right.mean(), paper),
            f"{100 * _shipped_accuracy(_steady(noise)):.1f}",
        )


def regions(_effort: float) -> None:
    """Each region is fitted to the arcs' points, and given the number of points inside that decides best."""
    model, test = _shipped(), _steady()
    known = simulated.training_examples(_TASK.front, Purpose.VALIDATION, 800, model.training["seed"])
    known_spots, test_spots = (points(_judged(examples)[1]).astype(float) for examples in (known, test))
    arcs = np.random.default_rng(0).choice(known_spots[known.targets["label"] == 1].reshape(-1, 3), 6000)
    share, faces = (
        HULL_SHARES["arc"],
        {k: np.array(v) for k, v in model.specification.hulls["planes"].items()},
    )
    mixture, precision = Boundary.around(arcs, share), np.linalg.inv(np.cov(arcs.T))

    def radii(spots):
        return np.einsum("...i,ij,...j", spots - arcs.mean(axis=0), precision, spots - arcs.mean(axis=0))

    low, high = np.quantile(arcs, [(1 - share) / 6, 1 - (1 - share) / 6], axis=0)
    holds = {
        "Ellipsoid": lambda spots: radii(spots) <= np.quantile(radii(arcs), share),
        "Box": lambda spots: ((low <= spots) & (spots <= high)).all(axis=-1),
        "Mixture": lambda spots: mixture.mixture.score_samples(spots.reshape(-1, 3)) >= mixture.level,
        "Hull": lambda spots: inside(faces["arc"], spots),
        "Corrected hull": lambda spots: inside(faces["arc"], spots) & ~inside(faces["normal"], spots),
    }
    flags = []
    for region in holds.values():
        counts, tested = (
            region(spots).reshape(-1, POINTS).sum(axis=1) for spots in (known_spots, test_spots)
        )
        least = max(range(POINTS + 1), key=lambda least: np.mean((counts >= least) == known.targets["label"]))
        flags.append(tested >= least)
    *rights, network = (flagged == test.targets["label"] for flagged in (*flags, _judged(test)[0] > 0))
    head("Load", *holds, "Logits")
    for load, paper in _REGIONS.items():
        rows = test.targets["load"] == load
        row(
            load,
            *map(beside, (right[rows].mean() for right in rights), paper),
            f"{100 * network[rows].mean():.1f}",
        )
    row("all", *(f"{100 * right.mean():.1f}" for right in (*rights, network)))


def _combination(name: str, count: int, draw, mains) -> scenes.Scene:
    names = [name, *(draw.one_of(list(PAPER_LOADS)) for _ in range(count - 1))]
    first, *others = (scenes.appliance(draw, mains, n, PAPER_LOADS[n].rated_va / mains.volts) for n in names)
    return scenes.Scene(
        mains, [with_series_arc(draw, mains, first, RUNNING_S + draw(0, 0.02)), *others], name
    )


def combinations(_effort: float) -> None:
    """The arc is in a load that draws the standard's least current or more."""
    test = TripTest(_TASK.front, 230, _shipped().pipeline.native, _TEST_SEED)
    arcing = [name for name, load in PAPER_LOADS.items() if load.rated_va / 230 >= 2.5]
    head("Loads", "Trip times, ms", "Median, ms", "False trips", "Missed or late")
    for count, (times, missed) in _ACTIONS.items():
        runs = []
        for trial in range(_TRIALS):
            name = arcing[trial % len(arcing)]
            case = Case("series", name, PAPER_LOADS[name].rated_va / 230, partial(_combination, name, count))
            runs.append(test.arc_trial(1000 + count, case, trial))
        trips_ms = np.array([1000 * run["trip_s"] if run["trip_s"] is not None else np.inf for run in runs])
        late = trips_ms > [1000 * run["limit_s"] for run in runs]
        timely = trips_ms[~late & (trips_ms > 0)]
        span = f"{timely.min():.0f} to {timely.max():.0f} ({times})"
        row(
            count,
            span,
            f"{np.median(timely):.0f}",
            f"{np.sum(trips_ms <= 0)} (0)",
            f"{late.sum()} ({missed})",
        )


def unseen_loads(effort: float) -> None:
    """A load is left out with every appliance of the same circuit, wherever in a scene it is."""

    @cache
    def without(circuit):
        names = {name for name, appliance in APPLIANCES.items() if appliance.make is circuit}

        def kept(examples: Examples) -> Examples:
            present = zip(examples.targets["load"], examples.targets["others"], strict=True)
            return examples[
                np.array([names.isdisjoint([load, *others.split("+")]) for load, others in present])
            ]

        return _trained(*map(kept, _splits(effort)), effort, _steady())[0]

    head("Load", "Left out", "Trained on")
    for name, load in PAPER_LOADS.items():
        rows = _steady().targets["load"] == name
        row(name, *(f"{100 * right[rows].mean():.1f}" for right in (without(load.make), _variant(effort)[0])))


TABLES = {
    "2": matrices,
    "3": attention,
    "6": confusion,
    "7": noises,
    "8": branches,
    "9": regions,
    "11": combinations,
    "specialists": specialists,
    "unseen": unseen_loads,
}
