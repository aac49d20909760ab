import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property

import joblib
import numpy as np
import pytest

from edgefault import resume
from edgefault.parallel import spread
from edgefault.resume import Checkpoints, resuming

CALLS = []


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEFAULT_SCRATCH", str(tmp_path / "scratch"))
    with joblib.parallel_config("sequential"):
        yield tmp_path / "scratch"


@dataclass(frozen=True)
class Setting:
    factor: int

    @cached_property
    def twice(self):
        return 2 * self.factor


def products(setting, offsets, stop_after=None):
    def work(job):
        CALLS.append(job)
        return setting.twice * job + offsets.sum()

    CALLS.clear()
    found = []
    with resuming():
        for result in spread(work, range(6), ""):
            found.append(result)
            if len(found) == stop_after:
                raise KeyboardInterrupt
    return found


@pytest.fixture
def interrupted(monkeypatch):
    monkeypatch.setattr(resume, "SAVE_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        products(Setting(1), np.zeros(3), stop_after=4)


def test_only_what_was_left_is_done_and_then_nothing_is_kept(interrupted, scratch):
    assert (products(Setting(1), np.zeros(3)), CALLS) == ([0, 2, 4, 6, 8, 10], [4, 5])
    assert not list(scratch.glob("resume/*"))


@pytest.mark.parametrize(("factor", "offset"), [(2, 0), (1, 1)])
def test_other_settings_or_data_start_again(interrupted, factor, offset):
    assert products(Setting(factor), np.array([0.0, 0, offset])) == [
        2 * factor * n + offset for n in range(6)
    ]
    assert len(CALLS) == 6


def test_other_code_starts_again(monkeypatch, tmp_path):
    package = shutil.copytree(resume.PACKAGE / "train", tmp_path / "package")
    monkeypatch.setattr(resume, "PACKAGE", package)
    with pytest.raises(KeyboardInterrupt):
        products(Setting(1), np.zeros(3), stop_after=6)
    (package / "loop.py").write_text("edited")
    products(Setting(1), np.zeros(3))
    assert len(CALLS) == 6


def test_a_damaged_checkpoint_is_computed_again(interrupted, scratch):
    (path,) = scratch.glob("resume/*/2")
    path.write_bytes(path.read_bytes()[:-1])
    assert (products(Setting(1), np.zeros(3)), CALLS) == ([0, 2, 4, 6, 8, 10], [2, 3, 4, 5])


def test_abandoned_checkpoints_go_after_a_week(interrupted, scratch):
    (folder,) = scratch.glob("resume/*")
    os.utime(folder, (0, 0))
    products(Setting(2), np.zeros(3))
    assert not folder.exists()


def test_work_goes_on_where_checkpoints_cannot_be_written(scratch, capfd):
    scratch.write_text("a file")
    assert len(products(Setting(1), np.zeros(3))) == 6
    assert "without checkpoints" in capfd.readouterr().err


def test_nothing_is_written_unless_it_is_wanted(scratch):
    with resuming(False):
        Checkpoints("work").save(0, "state")
    assert not scratch.exists()


KILLED_FIT = """
import os, sys
from edgefault import cli, files, resume

resume.SAVE_EVERY_S, names, sync = 0, sys.argv[1].split(), os.fsync

def die_in_a_write(descriptor):
    if sys._getframe(1).f_locals["path"].name == names[0]:
        del names[0]
    if not names:
        os.kill(os.getpid(), 9)

files.os.fsync = die_in_a_write
cli.main(sys.argv[2:])
"""


def test_a_killed_fit_loses_nothing_and_resumes_to_the_same_model(cli, tmp_path, scratch):
    fit = ["fit", "cause", "--effort", "0.005", "-o"]
    (model := tmp_path / "model.efm").write_bytes(b"the old model")
    # A checkpoint's name is its job or its stage: in the simulation, in the pruned training, and in the save.
    for names in ("1", "2 2 2 2 2", "model.efm"):
        killed = subprocess.run([sys.executable, "-c", KILLED_FIT, names, *fit, model], capture_output=True)
        assert killed.returncode in (9, -9), killed.stderr.decode()
        assert model.read_bytes() == b"the old model"
    resumed = cli(*fit, model)
    assert resumed.code == 0 and "Resuming" in resumed.err and "raining" not in resumed.err
    assert not list(scratch.glob("resume/*"))
    assert cli(*fit, tmp_path / "unbroken.efm", "--no-resume").code == 0
    assert model.read_bytes() == (tmp_path / "unbroken.efm").read_bytes()
