"""The figures of docs/locate.md, all on simulated events. The paper's tables are in paper_tables.py."""

import argparse
import time

from papers import head, row

import edgefault
from edgefault.simulate.feeder.scenes import Conditions, possible_mistakes, scenes
from edgefault.simulate.household.draw import Draw

COLUMNS = (
    *("type_accuracy", "section_accuracy", "top3_section_accuracy"),
    *("false_trip_rate", "missed_fault_rate", "section_named_rate", "wrong_section_rate"),
)


def conditions(model: edgefault.Model, effort: float) -> None:
    head("Conditions", "events", *COLUMNS)
    mistakes = possible_mistakes(model.specification.setup.site)
    for name in ("mismatch", "clearing", "saturation", "breaker", *mistakes):
        scores = model.evaluate(conditions=name, effort=effort)
        row(name, scores["events"], *(f"{scores[column]:.1%}" for column in COLUMNS))


def speed(model: edgefault.Model) -> None:
    site, started_s = model.specification.setup.site, time.process_time()
    events = sum(1 for state in range(50) for _ in scenes(site, Conditions(), Draw(state)))
    print(
        f"{events / (time.process_time() - started_s):.0f} events a CPU-second, at {len(site.meters)} meters"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["conditions", "speed"])
    parser.add_argument("model", nargs="?", default="locate-5")
    parser.add_argument("--effort", type=float, default=0.2)
    given = parser.parse_args()
    model = edgefault.load(given.model)
    if given.table == "speed":
        speed(model)
    else:
        conditions(model, given.effort)


if __name__ == "__main__":
    main()
