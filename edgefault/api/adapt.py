"""Teach an arc model an appliance that trips it, without training."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from edgefault.api.model import Model
from edgefault.api.trip_test import arc_task
from edgefault.data import Labelled, Recording
from edgefault.errors import InputError
from edgefault.reference.arc.front import track
from edgefault.tasks.arc import recordings
from edgefault.tasks.arc.nuisance import Run, accepting
from edgefault.tasks.arc.trip_test import TripTest
from edgefault.tasks.task import Data

MOST_SECONDS = 300
_IMPOSED_PER_TRIAL = 2
_MOST_DELAY_S = 0.06  # half of the standard's shortest time


class ArcsLostError(InputError):
    """The appliance is so like an arc that the adapted model would miss some."""


def adapt(model: Model, data: Any, *, trials: int = 3, seed: int = 1, **reading: Any) -> Model:
    """A copy of the model that takes the recorded appliance for normal.

    Recordings are of the appliance running normally, unless they are labelled `arc`. Those must still trip,
    as must simulated arcs in the appliance itself, and each of the trip test's `trials` that did before.
    """
    task = arc_task(model)
    if trials < 1:
        raise InputError("The trip test needs at least one trial.")
    given = Data.of(
        Labelled(data, "normal") if isinstance(data, Recording) else data, **reading, usual_label="normal"
    )
    items = recordings.read_checked(task.front, given)
    arcs = [item.recording for item in items if "arc" in recordings.labels_in(item)]
    normal = [item for item in items if "arc" not in recordings.labels_in(item)]
    if not 0 < sum(item.recording.duration_s for item in normal) <= MOST_SECONDS:
        raise InputError(
            f"Give recordings of the appliance running normally, {MOST_SECONDS} s in all at most."
        )
    signals = [task.signal_of(item.recording).ravel() for item in normal]
    runs = [
        Run(track(task.front, signal), recordings.decide(task.front, model.pipeline, item.recording))
        for item, signal in zip(normal, signals, strict=True)
    ]
    load = normal[0].load or Path(normal[0].recording.name).stem
    training = model.training | {"scores": {}, "adapted_to": [*model.training.get("adapted_to", []), load]}
    adapted = replace(
        model, specification=accepting(task, model.pipeline.graph, runs, load), training=training
    )

    lost = [recording.name for recording in arcs if _is_lost(recording, model, adapted)]
    test = TripTest(task.front, task.mains_v, adapted.pipeline.native, seed)
    imposed = _IMPOSED_PER_TRIAL * trials
    if missed := test.misses_on(max(signals, key=len) * task.front.adc.step_a, imposed):
        lost.append(f"{missed} of {imposed} arcs laid on its own current")
    if lost := lost or test.arcs_lost_since(model.pipeline.native, trials):
        raise ArcsLostError(
            f"{load}: it is too like an arc. Adapting to it would lose: {'; '.join(lost)}. "
            "Train on it instead: edgefault fit arc simulated FOLDER --from MODEL."
        )
    return adapted


def _is_lost(recording: Recording, model: Model, adapted: Model) -> bool:
    before_s, after_s = (each.predict(recording)["trip_s"] or np.inf for each in (model, adapted))
    return bool(after_s > before_s + _MOST_DELAY_S)
