"""Train the shipped locate models again: `python tools/retrain_locate.py [NAME...]`.

Then run tools/locate_tables.py, and bring docs/locate.md up to date.
"""

import sys
import time

import edgefault
from edgefault.paths import SHIPPED_MODELS

FIVE = [1, 6, 12, 23, 29]
MODELS = {
    "locate": {},
    "locate-5": {"meters": FIVE, "ties": "closed"},
    "locate-5-radial": {"meters": FIVE, "ties": "open"},
}


def main(names: list[str]) -> None:
    for name in names:
        started_s = time.process_time()
        model = edgefault.fit("locate", **MODELS[name])
        model.save(SHIPPED_MODELS / f"{name}.efm")
        scores = model.scores
        print(
            f"{name}: type {scores['type_accuracy']:.2%}, section {scores['section_accuracy']:.2%} "
            f"(simulated); {time.process_time() - started_s:.0f} s of this process's CPU time"
        )


if __name__ == "__main__":
    main(sys.argv[1:] or list(MODELS))
