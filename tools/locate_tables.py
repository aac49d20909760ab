"""The figures of docs/locate.md, all on simulated events. The paper's tables are in paper_tables.py."""

import argparse
import math
import time

import numpy as np
from papers import head, row

import edgefault
from edgefault.data import Recording
from edgefault.errors import InputError
from edgefault.reference.disturbance import CHANNELS
from edgefault.simulate.feeder.scenes import EVENTS_A_STATE, Conditions, Scene, possible_mistakes, scenes
from edgefault.simulate.feeder.sensors import NOISES
from edgefault.simulate.household.draw import Draw
from edgefault.tasks.locate.examples import TEST_EVENTS
from edgefault.tasks.locate.simulated import FILES, named_conditions

COLUMNS = (
    *("type_accuracy", "section_accuracy", "top3_section_accuracy"),
    *("false_trip_rate", "missed_fault_rate", "section_named_rate", "wrong_section_rate"),
)


def conditions(model: edgefault.Model, effort: float) -> None:
    head("Conditions", "events", *COLUMNS)
    mistakes = possible_mistakes(model.specification.setup.site)
    for name in ("test", "mismatch", "clearing", "saturation", "breaker", *mistakes):
        scores = model.evaluate(conditions=name, effort=effort)
        row(name, scores["events"], *(f"{scores[column]:.1%}" for column in COLUMNS))


def recordings(model: edgefault.Model, effort: float) -> None:
    """Through `predict`, which must also find the event in whole recordings, and check them."""
    setup = model.specification.setup
    head("Conditions", "events", "type", "section", "named", "named wrongly")
    for name in ("test", *(f"{noise}:5" for noise in NOISES)):
        types, places = [], []
        for state in range(math.ceil(effort * TEST_EVENTS / EVENTS_A_STATE)):
            for scene in scenes(setup.site, named_conditions(name, setup), Draw(1, FILES, state)):
                answer = _answer(model, scene)
                types.append(answer.get("label") == scene.event.label)
                if scene.event.label != "normal":
                    best = next(iter(answer.get("sections", [])), {}).get("section")
                    right = best == setup.site.feeder.sections[scene.event.place]
                    named = answer.get("section_confidence") is not None
                    places.append((right, named, named and not right))
        row(name, len(types), *(f"{share:.1%}" for share in (np.mean(types), *np.mean(places, 0))))


def _answer(model: edgefault.Model, scene: Scene) -> dict:
    """A refusal counts as wrong."""
    setup = model.specification.setup
    records = [
        Recording.from_arrays(dict(zip(CHANNELS, waves, strict=True)), setup.rate_hz) for waves in scene.waves
    ]
    try:
        return model.predict(dict(zip(setup.meter_names, records, strict=True)))
    except InputError:
        return {}


def speed(model: edgefault.Model) -> None:
    site, started_s = model.specification.setup.site, time.process_time()
    events = sum(1 for state in range(50) for _ in scenes(site, Conditions(), Draw(state)))
    print(
        f"{events / (time.process_time() - started_s):.0f} events a CPU-second, at {len(site.meters)} meters"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["conditions", "recordings", "speed"])
    parser.add_argument("model", nargs="?", default="locate-5")
    parser.add_argument("--effort", type=float, default=0.2)
    given = parser.parse_args()
    model = edgefault.load(given.model)
    if given.table == "speed":
        speed(model)
    else:
        {"conditions": conditions, "recordings": recordings}[given.table](model, given.effort)


if __name__ == "__main__":
    main()
