import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgefault
from edgefault.api import model_file
from tests.full_disk import room_for

MODEL = edgefault.load("arc")
CONTENT = MODEL.to_bytes()


def rewritten(**changes):
    with zipfile.ZipFile(io.BytesIO(CONTENT)) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, json.dumps(json.loads(content) | changes) if name == "model.json" else content)
    return buffer.getvalue()


def test_a_saved_model_is_the_same_model(tmp_path):
    MODEL.save(tmp_path / "new folder/a.efm")
    loaded = edgefault.load(tmp_path / "new folder/a.efm")
    assert (loaded.identity, loaded.scores, loaded.to_bytes()) == (MODEL.identity, MODEL.scores, CONTENT)


@given(st.integers(0, len(CONTENT) - 1), st.integers(0, 7), st.booleans())
def test_damage_is_refused_or_harmless(position, bit, cut):
    spoilt = bytearray(CONTENT[:position] if cut else CONTENT)
    if not cut:
        spoilt[position] ^= 1 << bit
    try:
        assert model_file.unpack(bytes(spoilt), "a.efm") == model_file.unpack(CONTENT, "a.efm")
    except edgefault.InputError as error:
        assert str(error).startswith("a.efm: it")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 2}, "Upgrade edgefault"),
        ({"settings": {"mains_hz": 60}}, "checksum"),
        ({"format": "x"}, "damaged"),
    ],
)
def test_newer_and_edited_files_are_refused(cli, tmp_path, changes, cause):
    (tmp_path / "a.efm").write_bytes(rewritten(**changes))
    finished = cli("evaluate", tmp_path / "a.efm")
    assert finished.code == 2
    assert cause in finished.err


def test_an_archive_that_unpacks_too_large_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.efm", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", bytes(model_file.MOST_BYTES + 1))
    with pytest.raises(edgefault.InputError, match="more than 64 MB"):
        edgefault.load(tmp_path / "a.efm")


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("format1").iterdir()), ids=lambda path: path.stem
)
def test_a_file_of_format_1_still_means_what_it_did(path):
    """A change that fails here needs a new format, and a way to go on reading this one."""
    model = edgefault.load(path)
    assert model.evaluate(effort=0.02)["accuracy"] > model.scores["accuracy"] - 0.1 > 0.6
    signal = next(model.parity_signals(2, 0))
    assert model.pipeline.native.run(signal) == model.reference_decisions(signal).tobytes()


@pytest.mark.parametrize("room", [0, len(CONTENT) // 2, len(CONTENT) - 1])
def test_a_full_disk_keeps_the_old_file(tmp_path, room):
    (tmp_path / "a.efm").write_bytes(b"old")
    with pytest.raises(OSError, match="too large"), room_for(room):
        MODEL.save(tmp_path / "a.efm")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a.efm", b"old")]


def test_an_unknown_name_lists_the_shipped_models():
    with pytest.raises(edgefault.InputError, match="shipped models are arc"):
        edgefault.load("ark")


def test_predicting_and_exporting_never_import_tensorflow(tmp_path):
    program = (
        "import sys, numpy, edgefault; model = edgefault.load('arc');"
        "model.predict(numpy.zeros(5000), rate_hz=100_000); edgefault.deploy.export(model, sys.argv[1]);"
        "sys.exit('tensorflow' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, tmp_path]).returncode == 0
