import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgefault import InputError
from edgefault.api.cross_validation import deal_folds, fold_scores, out_of_fold
from edgefault.data.examples import Examples
from edgefault.tasks.cause.task import CauseTask


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 50)), min_size=5, max_size=40), st.integers(0, 9))
def test_groups_stay_whole_and_each_class_is_spread(incidents, seed):
    classes, sizes = np.array(incidents).T
    labels, groups = np.repeat(classes, sizes), np.repeat(np.arange(len(sizes)), sizes)
    folds = deal_folds(labels, groups, None, seed)
    places = folds[np.cumsum(sizes) - 1]
    assert np.array_equal(folds, places[groups]) and set(folds) == set(range(5))
    assert all(np.ptp(np.bincount(places[classes == each], minlength=5)) <= 1 for each in set(classes))


def test_seeds_deal_differently():
    assert len({deal_folds(np.arange(20) % 2, np.arange(20), 4, seed).tobytes() for seed in range(3)}) == 3


@pytest.mark.parametrize(
    ("groups", "folds", "words"), [(2, None, "only 2"), (6, 7, "2 to 6"), (6, 1, "2 to 6")]
)
def test_impossible_folds_are_refused(groups, folds, words):
    with pytest.raises(InputError, match=words):
        deal_folds(np.arange(12) % 2, np.arange(12) % groups, folds, 0)


class Pool:
    labels, groups = np.arange(24) // 2 % 2, np.arange(24) // 2
    records = Examples([np.arange(24)], {"label": labels, "group": groups}, np.ones(24))

    def training(self, rows):
        return self.records[rows]

    def baseline(self, train, test, seed):
        return 0 * test


def test_every_record_is_judged_by_a_model_that_never_saw_its_group():
    def judge(train, test):
        assert not set(train.targets["group"]) & set(test.targets["group"]) and len(train) + len(test) == 24
        right = np.eye(2)[test.targets["label"]]
        return np.where(test.inputs[0][:, None] < 6, -right, right), right

    pool = Pool()
    with joblib.parallel_config("sequential"):
        found = out_of_fold(pool, deal_folds(pool.labels, pool.groups, 3, 0), judge, 0)
    scores = fold_scores(CauseTask(classes=("a", "b")), pool.records, found)
    assert (scores["folds"], scores["accuracy"], scores["float_accuracy"]) == (3, 0.75, 1)
    assert scores["forest"]["recall"] == {"a": 1, "b": 0}
