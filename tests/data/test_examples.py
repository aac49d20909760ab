import tracemalloc

import numpy as np
import pytest

from edgefault import InputError
from edgefault.data import rows
from edgefault.data.examples import Examples
from tests.full_disk import room_for


def part(number):
    values = np.random.default_rng(number).integers(-128, 128, (100, 50, 20), np.int8)
    return Examples([values, values[:, 0, ::2]], {"label": np.full(100, number)}, np.ones(100))


@pytest.fixture
def little_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(rows, "MOST_BYTES_IN_MEMORY", 1 << 20)
    monkeypatch.setenv("EDGEFAULT_SCRATCH", str(tmp_path))


def test_examples_beyond_memory_go_to_disk_and_leave_no_file(little_memory, tmp_path):
    tracemalloc.start()
    joined = Examples.join([Examples.join(map(part, range(299))), part(299)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e6 < 30e6 == joined.inputs[0].nbytes
    for number in (0, 10, 299):
        found, wanted = joined[np.arange(100) + 100 * number], part(number)
        assert all(map(np.array_equal, found.inputs, wanted.inputs))
        assert set(found.targets["label"]) == {number}
    assert not list(tmp_path.iterdir())


def test_a_full_disk_is_named_with_its_remedy(little_memory):
    with room_for(2 << 20), pytest.raises(InputError, match="EDGEFAULT_SCRATCH"):
        Examples.join(map(part, range(40)))


def test_an_empty_part_changes_nothing():
    assert np.array_equal(Examples.join([part(0)[:0], part(1)]).inputs[0], part(1).inputs[0])
