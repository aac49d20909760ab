"""Independent jobs on every core, or on whatever `joblib.parallel_config` names."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import joblib

from edgefault import progress
from edgefault.resume import Checkpoints

Job = TypeVar("Job")
Result = TypeVar("Result")


def spread(
    work: Callable[[Job], Result], jobs: Sequence[Job], title: str, *, least: int = 64
) -> Iterator[Result]:
    """Results in the jobs' order. Fewer than `least` jobs are not worth starting workers for."""
    return progress.track(_results(work, jobs, least), title, len(jobs))


def _results(work: Callable[[Job], Result], jobs: Sequence[Job], least: int) -> Iterator[Result]:
    """A checkpoint holds a run of results, under the number of its first."""
    checkpoints, done = Checkpoints(work, jobs), 0
    while done < len(jobs) and (found := checkpoints.load(done)):
        yield from found
        done += len(found)
    if done == len(jobs):
        return
    workers = (joblib.parallel.get_active_backend()[1] or -1) if len(jobs) - done >= least else 1
    unsaved = []
    for result in joblib.Parallel(workers, return_as="generator")(map(joblib.delayed(work), jobs[done:])):
        unsaved.append(result)
        if checkpoints.due or done + len(unsaved) == len(jobs):
            checkpoints.save(done, unsaved)
            done, unsaved = done + len(unsaved), []
        yield result
