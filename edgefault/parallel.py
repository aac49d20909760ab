"""Independent jobs on every core, or on whatever `joblib.parallel_config` names."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import joblib

from edgefault import progress

Job = TypeVar("Job")
Result = TypeVar("Result")


def spread(
    work: Callable[[Job], Result], jobs: Sequence[Job], title: str, *, least: int = 64
) -> Iterator[Result]:
    """Results in the jobs' order. Fewer than `least` jobs are not worth starting workers for."""
    run = joblib.Parallel(n_jobs=-1 if len(jobs) >= least else 1, return_as="generator")
    return progress.track(run(joblib.delayed(work)(job) for job in jobs), title, len(jobs))
