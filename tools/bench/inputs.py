"""What the benchmarks read. Each is made on first use, with a seed that no training or test has."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

import edgefault
from edgefault.simulate.household import scenes
from edgefault.simulate.household.draw import Draw

RATE_HZ, SEED = 100_000, 7001


def appliance(seconds: int) -> np.ndarray:
    """A motor's amperes. They never trip and never idle, so every window costs the whole network."""
    angles = 2 * np.pi * 50 * np.arange(seconds * RATE_HZ) / RATE_HZ
    noise = np.random.default_rng(SEED).normal(0, 0.03, len(angles))
    return 9 * np.sin(angles) + 1.2 * np.sin(3 * angles + 1) + noise


def made(folder: Path, name: str) -> Path:
    """`10.csv`, `.wav` and `.npy` are ten seconds of a motor, and `10.flac` of an arc.

    `10.cause` has ten events, and `arc.project` is built.
    """
    path = folder / name
    size, kind = name.split(".")
    if path.exists():
        return path
    if kind == "csv":
        amperes = appliance(int(size))
        rows = np.column_stack([np.arange(len(amperes)) / RATE_HZ, amperes])
        np.savetxt(path, rows, "%.5f", ",", header="Time (s),Current (A)", comments="")
    elif kind == "wav":
        second = appliance(1) / 128
        with soundfile.SoundFile(path, "w", RATE_HZ, 1, "PCM_16") as file:
            for _ in range(int(size)):
                file.write(second)
    elif kind == "npy":
        np.lib.format.open_memmap(path, "w+", np.float32, (int(size) * RATE_HZ,)).reshape(-1, RATE_HZ)[:] = (
            appliance(1)
        )
    elif kind == "flac":
        draw, adc = Draw(SEED), edgefault.load("arc").specification.front.adc
        scene = replace(scenes.steady(draw, 50, "water_heater"), seconds=int(size))
        soundfile.write(path, scenes.capture(draw, scene, adc).samples, RATE_HZ)
    elif kind == "tflite":
        path.write_bytes(edgefault.load(size).tflite)
    elif kind == "project":
        edgefault.deploy.export([edgefault.load(model) for model in size.split("+")], path, build=True)
    else:
        edgefault.write_simulated(kind, path, count=int(size), seed=SEED)
    return path
