import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

from edgefault.cli import main

# A core for each test process: it is quicker, and a training does not depend on the computer's cores.
for name in (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
    "LOKY_MAX_CPU_COUNT",
):
    os.environ.setdefault(name, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("EDGEFAULT_SHARED", Path(__file__).resolve().parents[2] / "shared"))
    if not folder.is_dir():
        pytest.skip("the public recordings are absent: set EDGEFAULT_SHARED")
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_scratch(tmp_path_factory):
    """No test meets the checkpoints of a user, or of an earlier run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDGEFAULT_SCRATCH", str(tmp_path_factory.mktemp("scratch")))
        yield


class Finished:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capfd):
    """Run a command as a user would, without paying for a new interpreter."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Finished(stop.value.code, *capfd.readouterr())

    return run
