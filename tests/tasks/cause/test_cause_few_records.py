from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from edgefault import InputError, Recording
from edgefault.data import Labelled
from edgefault.reference.disturbance import CHANNELS
from edgefault.simulate.causes.events import simulate_event
from edgefault.simulate.household.draw import Draw
from edgefault.tasks.cause import scoring
from edgefault.tasks.cause.recorded import Records
from edgefault.tasks.cause.task import CauseTask
from edgefault.tasks.task import Data

NOON = datetime(2024, 5, 1, 12)


def item(number, label="cable", group="", time=None, spoil=lambda samples: samples):
    samples = spoil(simulate_event(Draw(40, number), "equipment", 50, 4096).samples)
    recording = Recording.from_arrays(dict(zip(CHANNELS, samples.T, strict=True)), 4096, start_time=time)
    return Labelled(recording, label, group)


def groups_of(*items):
    return Records.read(Data.of(list(items))).groups.tolist()


def noisy(samples):
    return 3 * (samples + np.random.default_rng(0).normal(0, 0.01, samples.shape) * samples.std(axis=0))


def test_copies_are_grouped_unless_the_user_has_grouped_them():
    assert groups_of(item(0), item(1), item(0, spoil=noisy), item(1, spoil=lambda x: -x[25:]), item(2)) == [
        0,
        1,
        0,
        1,
        2,
    ]
    assert groups_of(item(0, group="a"), item(0, group="b"), item(1, group="a")) == [0, 1, 0]


def test_records_of_one_minute_are_grouped_but_not_those_of_a_stopped_clock():
    times = [NOON + timedelta(seconds=seconds) for seconds in (0, 20, 4000, 9000)]
    assert groups_of(*(item(number, time=time) for number, time in enumerate(times))) == [0, 0, 1, 2]
    assert groups_of(*(item(number, time=NOON) for number in range(4))) == [0, 1, 2, 3]


def test_training_sees_only_its_rows_and_counts_each_incident_once():
    items = [item(n, "cable", "big") for n in range(4)] + [item(4), item(5, "tree"), item(6, "tree")]
    task, pool = CauseTask().pool(Data.of(items), 0, 1.0, ())
    assert task.classes == ("cable", "tree") and not task.month and not task.hour
    training = pool.training(np.arange(6))
    weights = np.bincount(training.targets["group"], training.weights, 4)[pool.records.targets["group"][3:]]
    assert weights.sum() == pytest.approx(3)
    assert weights / weights[0] == pytest.approx([1, 1, 2**0.5, 0])
    assert len({row.tobytes() for row in training.inputs[0]}) == len(training) > 100


def test_simulated_events_join_the_training_and_never_the_test():
    items = [item(number, time=NOON + timedelta(days=number)) for number in range(3)]
    task, pool = CauseTask().pool(Data.of(["simulated", *items]), 0, 0.01, ())
    assert task.classes == ("cable", "equipment", "foreign_object", "lightning") and task.month
    assert set(pool.records.targets["label"]) == {0}
    assert set(pool.training(np.arange(2)).targets["label"]) == {-1, 0, 1, 2, 3}


@pytest.mark.parametrize("labels", [("a", "a"), ("a", "uncertain")])
def test_labels_that_cannot_be_classes_are_refused(labels):
    with pytest.raises(InputError, match="2 to 20 classes"):
        CauseTask().pool(Data.of([item(n, label) for n, label in enumerate(labels)]), 0, 1.0, ())


@pytest.mark.parametrize("setting", [{"mains_hz": 55}, {"size": "big"}, {"least_confidence": 50}])
def test_bad_settings_are_refused(setting):
    with pytest.raises(InputError):
        replace(CauseTask(), **setting)


def test_one_large_incident_neither_decides_the_score_nor_narrows_its_interval():
    groups = np.r_[np.zeros(91, int), 1:10]
    labels = (groups > 0).astype(int)
    scores = scoring.label_scores(labels, 0 * labels, groups, ("a", "b"))
    assert (scores["accuracy"], scores["group_accuracy"]) == pytest.approx((0.91, 0.1))
    assert scores["intervals"]["group_accuracy"] == pytest.approx(
        [0.0179, 0.4042], abs=1e-4
    )  # Wilson, 1 of 10
    assert scores["intervals"]["accuracy"][0] < 0.3
    assert scores["intervals"]["macro_f1"][0] <= scores["macro_f1"] <= scores["intervals"]["macro_f1"][1]


def test_calibration_finds_how_overconfident_logits_are():
    generator = np.random.default_rng(0)
    logits = generator.normal(0, 2, (4000, 3))
    labels, groups = (logits + generator.gumbel(size=logits.shape)).argmax(axis=1), np.arange(4000)
    assert scoring.best_temperature(3 * logits, labels, groups) == pytest.approx(3, rel=0.1)
    errors = [scoring.confidence_scores(k * logits, labels, groups, 0.5)["calibration_error"] for k in (1, 3)]
    assert errors[0] < 0.03 and errors[1] > 0.1


def test_a_few_right_answers_do_not_make_a_model_certain():
    labels = np.arange(6) % 2
    temperature = scoring.best_temperature(8 * np.eye(2)[labels], labels, np.arange(6))
    assert 1 / (1 + np.exp(-8 / temperature)) < 0.95
