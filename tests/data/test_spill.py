import tracemalloc

import numpy as np
import pytest

from edgefault.data import read, read_labelled, spill
from edgefault.data.examples import Examples
from edgefault.data.formats import arrays
from tests.full_disk import room_for


def part(number):
    values = np.random.default_rng(number).integers(-128, 128, (100, 50, 20), np.int8)
    return Examples([values, values[:, 0, ::2]], {"label": np.full(100, number)}, np.ones(100))


@pytest.fixture
def little_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(spill, "MOST_BYTES_IN_MEMORY", 1 << 20)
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
    with room_for(2 << 20), pytest.raises(OSError, match="EDGEFAULT_SCRATCH"):
        Examples.join(map(part, range(40)))


def save_recordings(folder):
    (folder / "normal").mkdir(parents=True)
    waves = np.random.default_rng(0).normal(size=(60, 50_000))
    for number, wave in enumerate(waves):
        np.save(folder / "normal" / f"{number:02}.npy", wave)
    return waves


def test_a_folder_beyond_memory_is_read_from_disk(little_memory, tmp_path):
    waves = save_recordings(tmp_path / "captures")
    tracemalloc.start()
    items = read_labelled(tmp_path / "captures", rate_hz=5000, scale=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6e6 < 24e6 == waves.nbytes
    assert np.array_equal([np.concatenate([*item.recording.blocks("current", 777)]) for item in items], waves)
    assert not any(item.group_given for item in items)


def test_a_full_disk_is_never_taken_for_an_unusable_file(little_memory, tmp_path):
    save_recordings(tmp_path / "captures")
    with room_for(2 << 20), pytest.raises(OSError, match="EDGEFAULT_SCRATCH"):
        read_labelled(tmp_path / "captures", rate_hz=5000, scale=1, skip_unusable=True)


@pytest.mark.parametrize("arrange", [lambda x: x[1], np.asarray, np.transpose, lambda x: x.astype(">f4")])
def test_a_long_npy_file_is_read_in_pieces(monkeypatch, tmp_path, arrange):
    monkeypatch.setattr(arrays, "MOST_BYTES_IN_MEMORY", 1 << 20)
    waves = np.random.default_rng(0).normal(size=(2, 1_000_000)).astype(np.float32)
    np.save(tmp_path / "long.npy", saved := arrange(waves))
    tracemalloc.start()
    recording = read(
        tmp_path / "long.npy", rate_hz=5000, scale=1, channels="-,current" if saved.ndim > 1 else None
    )
    pieces = zip(recording.blocks("current", 10_000), np.split(waves[1], 100), strict=True)
    assert all(np.array_equal(*pair) for pair in pieces)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


def test_an_empty_part_changes_nothing():
    assert np.array_equal(Examples.join([part(0)[:0], part(1)]).inputs[0], part(1).inputs[0])
