"""The Python calls that no command times, each after a first call that pays for its imports."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from commands import measure
from inputs import RATE_HZ, appliance, made

import edgefault
from edgefault.data import read_labelled, resample, write_comtrade


def milliseconds(call: Callable[[], object]) -> str:
    """The best of three."""
    times = []
    for _ in range(3):
        start = time.process_time()
        call()
        times.append(1000 * (time.process_time() - start))
    return f"{min(times):,.{1 if min(times) < 10 else 0}f} ms"


def sized_calls(folder: Path, seconds: int) -> dict[str, Callable[[], object]]:
    amperes, table, records = appliance(seconds), made(folder, f"{seconds}.csv"), 10 * seconds
    recording = edgefault.Recording.from_arrays({"current": amperes}, RATE_HZ)
    causes, events = made(folder, f"{records}.cause"), made(folder, f"{records}.locate")
    arc, cause, locate = map(edgefault.load, ("arc", "cause", "locate"))
    return {
        "`read` and `signal`, a CSV of 1 s": lambda: edgefault.read(table).signal("current"),
        "`resample`, 1 s to 20 kHz": lambda: resample(amperes, RATE_HZ, 20_000),
        "`write_comtrade`, 1 s": lambda: write_comtrade(recording, folder / "written.cfg"),
        "`read_labelled`, 10 records": lambda: read_labelled(causes),
        "`predict`, arc, an array of 1 s": lambda: arc.predict(amperes, rate_hz=RATE_HZ),
        "`predict_all`, cause, 10 records": lambda: cause.predict_all(causes),
        "`predict_all`, locate, 10 records": lambda: locate.predict_all(events),
    }


def main(words: list[str]) -> None:
    argparse.ArgumentParser("bench calls", description=__doc__).parse_args(words)
    print("| Call | Time | On ten times as much |\n|---|---|---|")
    print(f"| `import edgefault`, with Python's start | {measure('-c', 'import edgefault')} | |")
    with tempfile.TemporaryDirectory() as scratch:
        folder, model = Path(scratch), edgefault.load("arc")
        small, large = sized_calls(folder, 1), sized_calls(folder, 10)
        for name in small:
            print(f"| {name} | {milliseconds(small[name])} | {milliseconds(large[name])} |")
        for name, call in {
            "load": lambda: edgefault.load("arc"),
            "save": lambda: model.save(folder / "saved.efm"),
            "to_keras": model.to_keras,
            "deploy.export": lambda: edgefault.deploy.export(
                edgefault.load("arc"), tempfile.mkdtemp(dir=folder)
            ),
        }.items():
            print(f"| `{name}` | {milliseconds(call)} | |")
