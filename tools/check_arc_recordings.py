"""Hold arc models against every public recording that they can read.

    python tools/check_arc_recordings.py MODEL...

The recordings are looked for in $EDGEFAULT_SHARED/data, or ../shared/data. Exits 1 if a check fails.
"""

import csv
import os
import sys
from pathlib import Path

import numpy as np

import edgefault

DATA = Path(os.environ.get("EDGEFAULT_SHARED", Path(__file__).resolve().parents[2] / "shared")) / "data"
MOST_FLAGGED = 0.05


def suits(model, folder):
    with (folder / "labels.csv").open(encoding="utf-8") as file:
        row = next(csv.DictReader(file))
    return (
        float(row["mains_hz"]) == model.identity["mains_hz"]
        and float(row["rate_hz"]) >= model.identity["rate_hz"]
    )


def check_normal(model, folder):
    scores = model.evaluate(folder)
    flagged = scores["flagged_windows"]
    worst = sorted(flagged, key=flagged.get, reverse=True)[:4]
    print(
        f"  {folder.name}: {len(scores['false_trips'])} trips in {scores['recordings']} recordings; "
        f"{1 - scores['accuracy']:.2%} of {scores['windows']} windows flagged; "
        + ", ".join(f"{load} {flagged[load]:.1%}" for load in worst)
    )
    return not scores["false_trips"] and flagged[worst[0]] <= MOST_FLAGGED


def check_arc(model, folder):
    recording = edgefault.read(folder / "dry_band_arc.flac")
    amperes = recording.signal("current")
    answer = model.predict(amperes * 10 / np.sqrt(np.mean(amperes**2)), rate_hz=recording.rate_hz)
    print(f"  {folder.name} at 10 A: trip_s {answer['trip_s']}, {answer['flagged_windows']} windows flagged")
    return answer["label"] == "arc"


def check(name):
    print(name)
    model = edgefault.load(name)
    checks = [(check_normal, folder) for folder in sorted(DATA.glob("normal_*"))]
    checks.append((check_arc, DATA / "arc_hv_tracking"))
    passed = [run(model, folder) for run, folder in checks if suits(model, folder)]
    return all(passed)


if __name__ == "__main__":
    results = [check(name) for name in sys.argv[1:]]
    sys.exit(not all(results))
