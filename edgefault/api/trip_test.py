"""A breaker model against the standard's times."""

from typing import Any

from edgefault.api.model import Model
from edgefault.errors import InputError
from edgefault.tasks.arc.task import ArcTask
from edgefault.tasks.arc.trip_test import TripTest

MOST_HOURS = 1000
MOST_TRIALS = 1000


def arc_task(model: Model) -> ArcTask:
    if not isinstance(model.specification, ArcTask):
        raise InputError(f"A {model.task} model trips nothing. Give an arc model.")
    return model.specification


def trip_test(model: Model, *, hours: float = 1.0, trials: int = 20, seed: int = 1) -> dict[str, Any]:
    """Pre-compliance: each arc case's worst trial, and the false trips in `hours` of simulated households."""
    task = arc_task(model)
    if not 0 <= hours <= MOST_HOURS or not 1 <= trials <= MOST_TRIALS:
        raise InputError(f"The hours must be 0 to {MOST_HOURS}, and the trials 1 to {MOST_TRIALS}.")
    return TripTest(task.front, task.mains_v, model.pipeline.native, seed).run(trials, hours)
