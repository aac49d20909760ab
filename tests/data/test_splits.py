import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgefault import InputError
from edgefault.data import split_by_group


@given(
    st.lists(st.lists(st.integers(1, 40), min_size=3, max_size=8), min_size=2, max_size=4), st.integers(0, 99)
)
def test_no_group_is_split_and_every_part_has_every_class(sizes, seed):
    items = [
        (c, f"{c}/{g}")
        for c, groups in enumerate(sizes)
        for g, size in enumerate(groups)
        for _ in range(size)
    ]
    labels, groups = map(np.array, zip(*items, strict=True))
    parts = split_by_group(labels, groups, seed)
    assert sorted(np.concatenate(parts)) == list(range(len(items)))
    assert sum(len(set(groups[part])) for part in parts) == len(set(groups))
    assert all(set(labels[part]) == set(labels) for part in parts)


def test_shares_hold_in_each_class_and_follow_the_seed_not_the_names():
    labels = np.array(["arc"] * 100 + ["normal"] * 900)
    groups = np.arange(1000) // 5
    parts = split_by_group(labels, groups, 1)
    assert [np.sum(labels[part] == "arc") for part in parts] == [75, 10, 15]
    assert [len(part) for part in parts] == [750, 100, 150]
    assert np.array_equal(parts[2], split_by_group(labels, -groups, 1)[2])
    assert not np.array_equal(parts[2], split_by_group(labels, groups, 2)[2])


def test_groups_that_hold_both_classes():
    parts = split_by_group(["arc", "normal"] * 3, [0, 0, 1, 1, 2, 2], 0)
    assert [len(part) for part in parts] == [2, 2, 2]


def test_a_class_with_one_group_is_kept_for_training():
    train, validation, test = split_by_group(["rare"] + ["common"] * 9, range(10), 0)
    assert 0 in train and len(validation) and len(test)


@pytest.mark.parametrize(
    ("labels", "groups", "cause"),
    [
        ("aaaa", "wxyz", "only one class, a"),
        ("aabb", "xxyy", r"too few groups.*a 1, b 1"),
        ("ab", "x", "2 labels but 1"),
    ],
)
def test_data_that_cannot_be_split(labels, groups, cause):
    with pytest.raises(InputError, match=cause):
        split_by_group(list(labels), list(groups), 0)
