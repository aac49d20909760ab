"""The tables of docs/locate.md, all on simulated events.

python tools/locate_tables.py conditions MODEL [--effort E]
python tools/locate_tables.py noise MODEL [--levels 5 15]
python tools/locate_tables.py ablation [--effort E]    trains five models
python tools/locate_tables.py speed
"""

import argparse
import time

import edgefault
from edgefault.simulate.feeder.scenes import Conditions, possible_mistakes, scenes
from edgefault.simulate.feeder.sensors import NOISES
from edgefault.simulate.household.draw import Draw
from edgefault.tasks.locate.task import ABLATIONS

COLUMNS = (
    *("type_accuracy", "phase_accuracy", "section_accuracy", "top3_section_accuracy"),
    *("false_trip_rate", "missed_fault_rate", "section_named_rate", "wrong_section_rate"),
)


def show(title: str, scores: dict) -> None:
    cells = (f"{scores[name]:.2%}" if name in scores else "" for name in COLUMNS)
    print(f"| {title} | {scores['events']} | {' | '.join(cells)} |", flush=True)


def speed(model: edgefault.Model) -> None:
    site, started_s = model.specification.setup.site, time.process_time()
    events = sum(1 for state in range(50) for _ in scenes(site, Conditions(), Draw(state)))
    print(
        f"{events / (time.process_time() - started_s):.0f} events a CPU-second, at {len(site.meters)} meters"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=["conditions", "noise", "ablation", "speed"])
    parser.add_argument("model", nargs="?", default="locate-5")
    parser.add_argument("--effort", type=float, default=0.2)
    parser.add_argument("--levels", type=int, nargs="+", default=range(35, 0, -5))
    given = parser.parse_args()
    model = edgefault.load(given.model)
    if given.table == "speed":
        speed(model)
        return
    print(f"| | events | {' | '.join(COLUMNS)} |")
    if given.table == "ablation":
        site = {name: model.identity[name] for name in ("feeder", "meters", "ties")}
        for ablation in ABLATIONS:
            show(ablation, edgefault.fit("locate", effort=given.effort, ablation=ablation, **site).scores)
        return
    names = [
        "mismatch",
        "clearing",
        "saturation",
        "breaker",
        *possible_mistakes(model.specification.setup.site),
    ]
    if given.table == "noise":
        names = [f"{noise}:{level}" for noise in NOISES for level in given.levels]
    for name in names:
        show(name, model.evaluate(conditions=name, effort=given.effort))


if __name__ == "__main__":
    main()
