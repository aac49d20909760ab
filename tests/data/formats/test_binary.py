"""Arrays, audio, MAT and TDMS."""

import subprocess
import sys
import tracemalloc
from datetime import datetime

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsWriter

from edgefault import InputError
from edgefault.data import read, write_comtrade

TIME = np.arange(800) / 8000
WAVE = 0.9 * np.sin(314 * TIME + 1)


def save_tdms(path):
    properties = {"wf_increment": 1 / 8000, "unit_string": "Amps", "wf_start_time": datetime(2024, 3, 4)}
    with TdmsWriter(path) as writer:
        writer.write_segment(
            [ChannelObject("run", "clamp", WAVE, properties), ChannelObject("run", "slow", WAVE[:5])]
        )


def save_hdf5_mat(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["scope/Data"], file["scope/XInc"] = WAVE[None], [[1 / 8000]]
        file["scope/YUnits"] = np.array([[ord("A")]], np.uint16)
        file["scope/YUnits"].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


SAVERS = {
    "a.wav": lambda path: soundfile.write(path, WAVE, 8000, "PCM_24"),
    "float.wav": lambda path: soundfile.write(path, WAVE, 8000, "FLOAT"),
    "a.flac": lambda path: soundfile.write(path, WAVE, 8000, "PCM_24"),
    "a.npy": lambda path: np.save(path, np.column_stack([TIME, WAVE])),
    "a.npz": lambda path: np.savez_compressed(
        path, x=np.c_[WAVE, -WAVE], channels=["Ia", "Va"], rate_hz=8000
    ),
    "named.npz": lambda path: np.savez(path, t=TIME, current=WAVE),
    "a.mat": lambda path: scipy.io.savemat(
        path, {"A": WAVE, "Tinterval": 1 / 8000, "Length": 800}, format="4"
    ),
    "struct.mat": lambda path: scipy.io.savemat(path, {"run": {"time": TIME, "i": WAVE, "note": "ok"}}),
    "hdf5.mat": save_hdf5_mat,
    "a.tdms": save_tdms,
}


@pytest.mark.parametrize("name", SAVERS)
def test_each_format_gives_the_same_signal(tmp_path, name):
    SAVERS[name](tmp_path / name)
    recording = read(tmp_path / name, scale=20)
    assert (recording.rate_hz, recording.samples) == (8000, 800)
    np.testing.assert_allclose(recording.signal("current"), 20 * WAVE, atol=1e-5)
    if name in ("a.tdms", "hdf5.mat"):
        np.testing.assert_array_equal(read(tmp_path / name).signal("current"), WAVE)
    else:
        with pytest.raises(InputError, match="scale is unknown"):
            read(tmp_path / name).signal("current")


def test_tdms_gives_its_start_and_names_what_it_leaves_out(tmp_path):
    save_tdms(tmp_path / "a.tdms")
    recording = read(tmp_path / "a.tdms")
    assert recording.start_time == datetime(2024, 3, 4)
    assert "slow" in recording.notes[0]


@settings(max_examples=80)
@given(name=st.sampled_from(sorted(SAVERS)), kept=st.floats(0, 0.99))
def test_a_truncated_file_gives_its_true_start_or_an_error(tmp_path_factory, name, kept):
    path = tmp_path_factory.mktemp("cut") / name
    SAVERS[name](path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    try:
        signal = read(path, scale=1).signal("current")
    except InputError as error:
        assert name in str(error)
    else:
        np.testing.assert_allclose(signal, WAVE[: len(signal)], atol=1e-6)


def test_arrays_are_amperes_only_if_they_are_floating_point():
    for source in (WAVE, WAVE[:, None], WAVE[None], WAVE.tolist(), pd.DataFrame({"current": WAVE})):
        np.testing.assert_array_equal(read(source, rate_hz=8000).signal("current"), WAVE)
    counts = np.array([1, -2, 3], np.int16)
    with pytest.raises(InputError, match="scale is unknown"):
        read(counts, rate_hz=8000).signal("current")
    assert read(counts, rate_hz=8000, scale=0.5).signal("current").tolist() == [0.5, -1, 1.5]


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (WAVE, {}, "--rate"),
        (WAVE, {"rate_hz": -1}, "above zero"),
        (WAVE, {"rate_hz": 1, "scale": 0}, "--scale"),
        (WAVE * 1j, {"rate_hz": 1}, "real numbers"),
        (np.zeros((3, 4, 5)), {"rate_hz": 1}, "shape"),
        (np.zeros(0), {"rate_hz": 1}, "no samples"),
        (np.r_[WAVE, np.nan], {"rate_hz": 1}, "NaN"),
        (np.ma.masked_greater(WAVE, 0.8), {"rate_hz": 1}, "missing samples"),
    ],
)
def test_bad_arrays(source, options, cause):
    with pytest.raises(InputError, match=cause):
        read(source, **options).signal("current")


def test_pickles_and_false_claims_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    with pytest.raises(InputError, match="pickled"):
        read(tmp_path / "a.npy")
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
        )
    with pytest.raises(InputError, match="claims 1,000,000,000,000 values"):
        read(tmp_path / "a.npy")


def test_a_file_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("edgefault.data.limits.MAX_FILE_BYTES", 1000)
    np.save(tmp_path / "a.npy", WAVE)
    with pytest.raises(InputError, match="over the limit of 1,000"):
        read(tmp_path / "a.npy")


def test_audio_is_read_a_block_at_a_time(tmp_path):
    counts = (np.arange(2_000_000) % 3001).astype(np.int16)
    soundfile.write(tmp_path / "long.flac", counts, 100_000)
    tracemalloc.start()
    total = sum(block.sum() for block in read(tmp_path / "long.flac", scale=32768).blocks("current", 50_000))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == counts.sum()
    assert peak_bytes < counts.nbytes


def test_a_labelled_flac_and_a_binary_record_load_no_slow_library(tmp_path):
    write_comtrade(read(WAVE, rate_hz=8000), tmp_path / "a.cfg")
    soundfile.write(tmp_path / "a.flac", WAVE, 8000)
    (tmp_path / "labels.csv").write_text("file,label,amps_per_count\na.flac,normal,0.01\n")
    program = (
        "import sys; from edgefault.data import read; [read(p).signal('current') for p in sys.argv[1:]];"
        "print(sorted({'pandas', 'scipy', 'plotly'} & set(sys.modules)))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program, *tmp_path.glob("a.*")], text=True).strip()
        == "[]"
    )
