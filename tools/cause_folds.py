"""Grouped cross-validation of the cause task on labelled records, over several seeds."""

import argparse
import json
import time

import numpy as np

import edgefault

FIGURES = ("group_accuracy", "accuracy", "macro_f1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--channels")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    runs = []
    for seed in options.seeds:
        started_s = time.process_time()
        runs.append(edgefault.fit("cause", options.folder, channels=options.channels, seed=seed).scores)
        print(json.dumps({"seed": seed, "cpu_s": time.process_time() - started_s, **runs[-1]}), flush=True)
    for title, found in (("network", runs), ("forest", [run["forest"] for run in runs])):
        for name in FIGURES:
            low, high = np.mean([run["intervals"][name] for run in found], axis=0)
            print(f"{title} {name}: {np.mean([run[name] for run in found]):.3f} ({low:.2f} to {high:.2f})")
        for label in found[0]["recall"]:
            print(f"{title} recall of {label}: {np.mean([run['recall'][label] for run in found]):.3f}")


if __name__ == "__main__":
    main()
