"""Signals that exercise every branch of the arc pipeline."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from edgefault.reference.arc.front import Front
from edgefault.simulate.household import scenes
from edgefault.simulate.household.draw import Draw
from edgefault.tasks.arc.simulated import Purpose


def parity_signals(front: Front, decisions: int, seed: int) -> Iterator[np.ndarray]:
    """Circuits alternate with what no circuit gives. A short run gets shorter signals, not fewer kinds."""
    per_signal = min(max(decisions // 16, 4), 64)
    seconds = (int(front.decision_end(per_signal - 1)) + 1) / front.rate_hz
    for index in itertools.count():
        draw = Draw(Purpose.PARITY, seed, index)
        make = _extreme if index % 2 else _circuit
        samples = make(front, draw, index // 2, seconds)
        yield samples[:, None]
        decisions -= len(front.decision_ends(len(samples)))
        if decisions <= 0:
            return


def _circuit(front: Front, draw: Draw, index: int, seconds: float) -> np.ndarray:
    if index % 8 == 2:
        scene = scenes.short_circuit(draw, scenes.random_mains(draw, front.mains_hz), draw.log(75, 500))
    else:
        hertz = 110 - front.mains_hz if index % 8 == 5 else front.mains_hz
        scene = scenes.busy(draw, hertz, arc=index % 2 == 0, wide=True)
    return scenes.capture(draw, replace(scene, seconds=seconds), front.adc, wide=True).samples


def _extreme(front: Front, draw: Draw, index: int, seconds: float) -> np.ndarray:
    ticks = np.arange(round(seconds * front.rate_hz))
    sine = np.sin(2 * np.pi * front.mains_hz * draw(0.97, 1.03) * ticks / front.rate_hz + draw(0, 7))
    noise = draw.generator.uniform(-32768, 32767, len(ticks))
    values = (
        0 * sine,  # silence
        sine * draw.log(33_000, 1e6),  # clipping
        noise,
        np.where(ticks // draw.integer(1, 40) % 2, 32767, -32768),
        np.where(ticks < draw(0, len(ticks)), -32768, 32767),
        sine * draw.log(1, 100) + noise / 10_000 + draw(-30_000, 30_000),
        np.where(draw.generator.random(len(ticks)) < 0.002, noise, 0),
    )[index % 7]
    return np.clip(np.rint(values), -32768, 32767).astype(np.int16)
