"""Time the readers against bare pandas and NumPy, and show that time and memory grow linearly.

python tools/bench readers [--rows 10000000] [--megabytes 200]
"""

import argparse
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from edgefault.data import Recording, read, write_comtrade

RATE_HZ = 100_000
CHANNELS = ("ia", "ib", "ic", "in", "va", "vb", "vc", "vn")
ROW = np.dtype([("number", "<u4"), ("stamp", "<u4"), ("values", "<i2", len(CHANNELS))])


def wave(samples: int) -> np.ndarray:
    return 10 * np.sin(2 * np.pi * 50 * np.arange(samples) / RATE_HZ) + np.random.default_rng(0).normal(
        0, 0.1, samples
    )


def make_csv(folder: Path, rows: int) -> Path:
    # One second is formatted once, and repeated after each whole number of seconds.
    second = "".join(f"@.{n:05d},{value:.4f}\n" for n, value in enumerate(wave(RATE_HZ)))
    with (folder / "capture.csv").open("w") as file:
        file.write("Time (s),Current (A)\n")
        for whole in range(max(rows // RATE_HZ, 1)):
            file.write(second.replace("@", str(whole)))
    return folder / "capture.csv"


def make_comtrade(folder: Path, megabytes: float) -> Path:
    arrays = dict.fromkeys(CHANNELS, wave(int(megabytes * 1e6 / ROW.itemsize)))
    return write_comtrade(Recording.from_arrays(arrays, RATE_HZ), folder / "record.cfg", form="BINARY")


def every_signal(path: Path) -> list[np.ndarray]:
    recording = read(path)
    return [recording.signal(channel.role or "current") for channel in recording.channels]


def bare_comtrade(path: Path) -> np.ndarray:
    values = np.fromfile(path.with_suffix(".dat"), ROW)["values"]
    return values * np.full(len(CHANNELS), 0.01) + np.zeros(len(CHANNELS))


def cpu_seconds(load: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    load(path)
    return time.process_time() - start


def compare(what: str, path: Path, bare: Callable[[Path], object]) -> None:
    ours_s, bare_s = np.min(
        [[cpu_seconds(load, path) for load in (every_signal, bare)] for _ in range(3)], axis=0
    )
    tracemalloc.start()
    every_signal(path)
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"{what:26} {ours_s:6.2f} s, bare {bare_s:5.2f} s: {ours_s / bare_s:.2f}x; peak {peak_mb:5.0f} MB")


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser("bench readers", description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--megabytes", type=float, default=200)
    arguments = parser.parse_args(words)
    print("CPU time to read a file and scale every channel; the best of three.")
    with tempfile.TemporaryDirectory() as folder:
        for rows in (arguments.rows // 10, arguments.rows):
            compare(f"CSV, {rows:,} rows", make_csv(Path(folder), rows), pd.read_csv)
        for megabytes in (arguments.megabytes / 10, arguments.megabytes):
            compare(f"COMTRADE, {megabytes:g} MB", make_comtrade(Path(folder), megabytes), bare_comtrade)
