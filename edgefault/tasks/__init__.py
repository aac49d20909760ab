"""The tasks. Each ties a front end, a network, a simulator and a decision together."""

import pkgutil
from dataclasses import fields
from typing import Any

from edgefault.errors import InputError
from edgefault.tasks.task import Task

TASKS = {
    "arc": "edgefault.tasks.arc.task:ArcTask",
    "cause": "edgefault.tasks.cause.task:CauseTask",
    "locate": "edgefault.tasks.locate.task:LocateTask",
}


def make_task(name: str, settings: dict[str, Any]) -> Task:
    if name not in TASKS:
        raise InputError(f"There is no task {name!r}. The tasks are {', '.join(TASKS)}.")
    kind = pkgutil.resolve_name(TASKS[name])
    known = [field.name for field in fields(kind)]
    if unknown := [setting for setting in settings if setting not in known]:
        raise InputError(f"The {name} task has no setting {', '.join(unknown)}. It has {', '.join(known)}.")
    task: Task = kind(**settings)
    return task
