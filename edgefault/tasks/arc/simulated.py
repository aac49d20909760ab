"""Simulated windows: for training, and the steady and hard test sets."""

from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum
from functools import partial
from pathlib import Path

import numpy as np

from edgefault.data import Interval, Labelled, Recording, write_labelled
from edgefault.data.examples import Examples
from edgefault.parallel import spread
from edgefault.reference.arc.front import Front, track
from edgefault.reference.arc.inputs import make_inputs
from edgefault.simulate.household import scenes
from edgefault.simulate.household.appliances import PAPER_LOADS
from edgefault.simulate.household.draw import Draw
from edgefault.simulate.household.noise import NOISES, Noise
from edgefault.simulate.household.scenes import Capture
from edgefault.simulate.household.standard import MASKING_LOADS
from edgefault.tasks.arc.scoring import window_targets

WINDOWS_PER_SCENE = 16
_TRAINING_WINDOWS = 12  # more scenes teach more than more windows of each
_HARD_SHARE = 0.25
_NOISY_SHARE, _NOISY_DB = 0.12, (-7, 30)
_MOST_LIKE_ARCS = [
    "dimmer",
    "drill",
    "burst_heater",
    "half_wave",
    "vacuum_cleaner",
    "compressor",
    "water_heater",
]
_HIDING_ARCS = [*MASKING_LOADS, "water_heater", "corrected_supply", "half_wave", "fan_motor"]


class Purpose(IntEnum):
    """The first part of every seed, so that no test can meet a scene from training."""

    TRAINING = 0
    VALIDATION = 1
    STEADY = 2
    HARD = 3
    TRIP_TEST = 4
    HOUSEHOLD = 5
    PARITY = 6
    EXPORT = 7
    IMPOSED = 8


def training_examples(front: Front, purpose: Purpose, count: int, seed: int) -> Examples:
    """`count` scenes of every kind, and a third as many decoys."""
    usual = _gather(partial(_training_scene, front), purpose, count, seed)
    return Examples.join([usual, _gather(partial(_decoy_scene, front), purpose, count // 3 + 1, seed)])


def test_examples(front: Front, count: int, seed: int) -> Examples:
    """About `count` scenes of each set."""
    hard = _gather(partial(_hard_scene, front), Purpose.HARD, _whole_rounds(count), seed)
    return Examples.join([steady_examples(front, count, seed), hard])


def steady_examples(front: Front, count: int, seed: int, noise: Noise | None = None) -> Examples:
    return _gather(partial(_steady_scene, front, noise), Purpose.STEADY, _whole_rounds(count), seed)


def write_scenes(front: Front, folder: Path, count: int, seed: int) -> list[Path]:
    def labelled(index: int) -> Labelled:
        capture = hard_capture(front, Draw(Purpose.EXPORT, seed, index), arc=bool(index % 2))
        scene, label = capture.scene, "arc" if index % 2 else "normal"
        amperes = {"current": capture.samples * front.adc.step_a}
        recording = Recording.from_arrays(
            amperes, front.rate_hz, name=f"{label}_{index:04}", mains_hz=front.mains_hz
        )
        intervals = (Interval(0, scene.onset_s, "normal"), Interval(scene.onset_s, scene.seconds, "arc"))
        return Labelled(recording, label, load=scene.load, intervals=intervals if index % 2 else ())

    return write_labelled(folder, spread(labelled, range(count), "Simulating"))


def _whole_rounds(count: int) -> int:
    return max(round(count / len(PAPER_LOADS)), 1) * len(PAPER_LOADS)


def _noisy(front: Front, draw: Draw, capture: Capture, noise: Noise) -> Capture:
    return replace(capture, samples=noise.added_to(draw, front.adc, capture.samples))


def _gather(make: Callable[[Draw, int], Examples], purpose: Purpose, count: int, seed: int) -> Examples:
    def scene(index: int) -> Examples:
        return make(Draw(purpose, seed, index), index)

    return Examples.join(spread(scene, range(count), f"Simulating the {purpose.name.lower()} set", least=400))


def _windows(front: Front, capture: Capture, chosen: np.ndarray, test_set: str) -> Examples:
    is_arc = _ends_s(front, capture)[chosen] > capture.scene.onset_s
    inputs, _ = make_inputs(front, track(front, capture.samples), chosen)
    targets = window_targets(is_arc, capture.scene.load, test_set, capture.scene.others)
    return Examples(inputs, targets, np.ones(len(chosen), np.float32))


def _ends_s(front: Front, capture: Capture) -> np.ndarray:
    return front.decision_ends(len(capture.samples)) / front.rate_hz


def _pick(draw: Draw, odds: np.ndarray, count: int) -> np.ndarray:
    return draw.generator.choice(
        len(odds), min(count, int(np.count_nonzero(odds))), replace=False, p=odds / odds.sum()
    )


def steady_capture(front: Front, noise: Noise | None, draw: Draw, index: int) -> Capture:
    scene = scenes.steady(draw, front.mains_hz, list(PAPER_LOADS)[index % len(PAPER_LOADS)])
    capture = scenes.capture(draw, scene, front.adc)
    return _noisy(front, draw, capture, noise) if noise else capture


def _steady_scene(front: Front, noise: Noise | None, draw: Draw, index: int) -> Examples:
    capture = steady_capture(front, noise, draw, index)
    age_s = _ends_s(front, capture) - capture.scene.onset_s
    sides = (age_s <= 0, age_s >= front.window_samples / front.rate_hz)
    return _windows(
        front,
        capture,
        np.concatenate([_pick(draw, side, WINDOWS_PER_SCENE // 2) for side in sides]),
        "steady",
    )


def hard_capture(front: Front, draw: Draw, *, arc: bool) -> Capture:
    while True:
        capture = scenes.capture(draw, scenes.busy(draw, front.mains_hz, arc=arc), front.adc)
        if not arc or capture.arc_share(front.rate_hz) >= _HARD_SHARE:
            return capture


def _hard_scene(front: Front, draw: Draw, index: int) -> Examples:
    capture = hard_capture(front, draw, arc=bool(index % 2))
    wanted = (_ends_s(front, capture) > capture.scene.onset_s) == bool(index % 2)
    return _windows(front, capture, _pick(draw, wanted, WINDOWS_PER_SCENE), "hard")


def _training_scene(front: Front, draw: Draw, index: int) -> Examples:
    return _taught(front, draw, _any_scene)


def _decoy_scene(front: Front, draw: Draw, index: int) -> Examples:
    """Normal current that falls short of its usual cycle, as an arc's does. It causes most false trips."""
    return _taught(front, draw, scenes.light_start if index % 3 == 0 else scenes.restless)


def _taught(front: Front, draw: Draw, make: Callable[[Draw, float], scenes.Scene]) -> Examples:
    while True:
        capture = scenes.capture(draw, make(draw, front.mains_hz), front.adc, wide=True)
        scene = capture.scene
        if scene.onset_s > scene.seconds or _is_worth_learning(front, capture):
            break
    if draw.chance(_NOISY_SHARE):
        capture = _noisy(front, draw, capture, Noise(draw.one_of(NOISES), draw(*_NOISY_DB)))
    ends_s = _ends_s(front, capture)
    odds = np.ones(len(ends_s))
    odds[:2] = 3  # there is no earlier cycle to compare with yet
    for branch in scene.branches:
        for event_s, lasts_s in ((branch.on_s, 0.15), (branch.off_s, 0.06), (branch.arc_s, 0.06)):
            odds[(ends_s > event_s) & (ends_s < event_s + lasts_s)] = 3
    # Nothing shows in an arc's first milliseconds, nor while its branch carries no current.
    age_s = ends_s - scene.onset_s
    energy = np.cumsum(np.square(capture.branch_a, dtype=np.float64))
    ends = front.decision_ends(len(energy))
    in_window = energy[ends - 1] - energy[np.maximum(ends - 1 - front.window_samples, 0)]
    odds[(age_s > 0) & ((age_s < 0.3 / front.mains_hz) | (in_window < 0.01 * np.median(in_window)))] = 0
    return _windows(front, capture, _pick(draw, odds, _TRAINING_WINDOWS), "")


def _is_worth_learning(front: Front, capture: Capture) -> bool:
    """The label of an arc that is lost in other current, or in noise, teaches the network to flag noise."""
    return capture.arc_share(front.rate_hz) >= 0.15 and capture.branch_a.std() >= 0.25


def _any_scene(draw: Draw, hertz: float) -> scenes.Scene:
    kind = draw(0, 1)
    if kind < 0.02:
        scene = scenes.short_circuit(draw, scenes.random_mains(draw, hertz, wide=True), draw.log(60, 500))
    elif kind < 0.06:
        scene = scenes.light_load(draw, hertz)
    elif kind < 0.10:
        scene = scenes.motor_start(draw, hertz)
    elif kind < 0.13:
        scene = scenes.heavy_heater(draw, hertz, arc=draw.chance(0.7))
    elif kind < 0.24:
        return scenes.steady(draw, hertz, draw.one_of(list(PAPER_LOADS)), wide=True)
    elif kind < 0.36:
        scene = scenes.masked(draw, hertz, draw.one_of(_HIDING_ARCS))
    elif kind < 0.52:
        scene = scenes.crowded(draw, hertz, _MOST_LIKE_ARCS)
    else:
        names = _MOST_LIKE_ARCS if draw.chance(0.2) else None
        scene = scenes.busy(draw, hertz, arc=kind < 0.82, wide=True, names=names)
    return replace(scene, seconds=0.45) if scene.onset_s < scene.seconds else scene
