"""What the firmware's tests play into the ADC and the UART."""

from dataclasses import replace

import numpy as np
from pymodbus.framer import FramerRTU

from edgefault.device import registers
from edgefault.device.renode import SILENCE
from edgefault.simulate.household import scenes
from edgefault.simulate.household.draw import Draw

OWN_BOARD = """
name = "Prüfstand */ \\"rev\\" 2"
clock_hz = 8_000_000
adc = ["PB1"]
trip = "PD12"
led = "PD13"
button = "PA8"
button_active = "low"
inject = "PE9"
tx = "PD5"
rx = "PD6"
"""


def counts(model, amperes):
    return model.specification.front.adc.digitise(np.asarray(amperes))


def sine(model, seconds, rms_a, hertz=None):
    """With the few counts of noise that a live converter has."""
    identity = model.identity
    times_s = np.arange(round(seconds * identity["rate_hz"])) / identity["rate_hz"]
    wave = rms_a * np.sqrt(2) * np.sin(2 * np.pi * (hertz or identity["mains_hz"]) * times_s)
    return counts(model, wave + np.random.default_rng(0).normal(0, 0.01, len(wave)))


def series_arc(model, load="water_heater"):
    """A simulated arc that the reference trips on, how many decisions that takes, and the decisions."""
    front = model.specification.front
    for seed in range(20):
        draw = Draw(seed)
        scene = replace(scenes.steady(draw, front.mains_hz, load), seconds=0.9)
        samples = scenes.capture(draw, scene, front.adc).samples
        decisions = model.reference_decisions(samples[:, None])
        tripped = np.flatnonzero(decisions["cause"][:-5] == 1)
        if len(tripped) and front.decision_end(tripped[0]) > scene.onset_s * front.rate_hz:
            return samples, int(tripped[0]) + 1, decisions
    raise AssertionError("the model trips on none of 20 arcs")


def frame(*items):
    """A Modbus frame with its CRC, and the silence after it."""
    body = bytes(items)
    return [*body, *FramerRTU.compute_CRC(body).to_bytes(2, "big"), SILENCE]


def pairs(*words):
    return np.array(words).astype(">u2").tobytes()


def read_request(address, count, unit=1):
    return frame(unit, 3, *pairs(address, count))


def write_request(address, words, unit=1):
    return frame(unit, 16, *pairs(address, len(words)), 2 * len(words), *pairs(*words))


def hostile_frames(size, seed=0, blocks=registers.BLOCKS):
    """Noise, valid requests cut short, and nonsense with a right CRC, to at least `size` bytes."""
    rng, frames, total = np.random.default_rng(seed), [], 0
    while total < size:
        block = blocks[rng.integers(len(blocks))]
        address = (block.address + rng.choice([0, 0, 1, -1, block.copies * block.registers - 2])) % 65536
        words = rng.integers(0, rng.choice([2, 65536]), rng.choice([1, 2, 60, 123]))
        valid = (
            read_request(address, rng.choice([0, 1, 5, 125, 126, 65535]))
            if rng.random() < 0.5
            else write_request(address, words, unit=rng.choice([0, 1, 1, 2]))
        )
        items = (
            [*rng.integers(0, 256, rng.integers(1, 600)).tolist(), SILENCE],
            [*valid[: rng.integers(1, len(valid) - 1)], SILENCE],
            frame(1, rng.choice([3, 4, 6, 16, rng.integers(256)]), *rng.bytes(rng.integers(0, 253))),
            valid,
        )[rng.integers(4)]
        frames.append(items)
        total += len(items) - 1
    return frames
