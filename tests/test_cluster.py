"""A real Dask cluster on loopback gives what one process does."""

import os
from contextlib import contextmanager

import dask
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

import edgefault
from edgefault.api import budget, cross_validation
from edgefault.parallel import spread
from edgefault.tasks import make_task
from edgefault.tasks.task import Data


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),  # it would cost more than the jobs
        LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@contextmanager
def on(client, jobs):
    """Fails unless the workers ran at least so many batches of jobs."""

    def executed():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = executed()
    with joblib.parallel_config("dask"):
        yield
    assert executed() - before >= jobs


def test_the_number_of_workers_is_joblibs():
    with joblib.parallel_config(n_jobs=1):
        assert set(spread(lambda _: os.getpid(), range(4), "", least=1)) == {os.getpid()}


def test_processes_give_what_one_does():
    """At this effort there are just enough scenes to start workers for."""

    def simulate(workers):
        with joblib.parallel_config(n_jobs=workers):
            return make_task("arc", {}).examples(Data(simulated=True), 5, 0.013)[1].train.inputs

    with joblib.parallel_config(n_jobs=2):
        assert os.getpid() not in set(spread(lambda _: os.getpid(), range(4), "", least=1))
    assert all(map(np.array_equal, simulate(2), simulate(1)))


@pytest.mark.parametrize("task", ["arc", "locate"])
def test_simulation(client, task):
    def simulate():
        examples = make_task(task, {}).examples(Data(simulated=True), 5, 0.001)[1].train
        return [*examples.inputs, *examples.targets.values()]

    with on(client, 3):
        spread_out = simulate()
    with joblib.parallel_config("sequential"):
        assert all(map(np.array_equal, spread_out, simulate()))


def last_job_of(module, monkeypatch):
    """Gets the module's last job, as a function, and the result that it had."""
    last = {}

    def watched(work, jobs, *arguments, **options):
        results = list(spread(work, jobs, *arguments, **options))
        last.update(again=lambda: work(jobs[-1]), result=results[-1])
        return results

    monkeypatch.setattr(module, "spread", watched)
    return last


def test_cross_validation(client, tmp_path, monkeypatch):
    fold = last_job_of(cross_validation, monkeypatch)
    edgefault.write_simulated("cause", tmp_path, count=9)
    with on(client, 2):
        assert edgefault.fit("cause", tmp_path, folds=2, effort=0.02).scores["folds"] == 2
    assert all(map(np.array_equal, fold["result"], fold["again"]()))


def test_the_budget_search(client, monkeypatch):
    """Costs are counted where the search runs, so only the trainings are real here."""
    monkeypatch.setattr("edgefault.train.trial.untrained", lambda recipe, _: recipe)
    monkeypatch.setattr("edgefault.deploy.convert.convert", lambda recipe, _: recipe)
    monkeypatch.setattr(budget, "measure", lambda _, recipe: {"time_ms": recipe.pruned_widths["block1"]})
    trial = last_job_of(budget, monkeypatch)
    task, splits = make_task("cause", {}).examples(Data(simulated=True), 0, 0.002)
    with on(client, 2):
        best = budget.search(budget.Budget(time_ms=5), task, splits.train, splits.validation, 0, 0.05)
    assert best.width_scale == 0.35
    assert trial["result"] == trial["again"]()
