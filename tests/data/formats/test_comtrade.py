import csv
import tracemalloc
from datetime import datetime

import comtrade
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgefault import InputError
from edgefault.data import Recording, read, write_comtrade

FORMS = ["ASCII", "BINARY", "BINARY32", "FLOAT32"]
WAVE = np.sin(2 * np.pi * 50 * np.arange(200) / 4000 + 1)
START = datetime(2024, 3, 4, 5, 6, 7, 890123)
RECORD = Recording.from_arrays(
    {"ia": 300 * WAVE, "Bus Ua": -11 * WAVE},
    4000,
    units={"Bus Ua": "kV"},
    mains_hz=50,
    start_time=START,
    station="Süd",
)


def record(
    folder,
    *,
    first="Bay,1,1999",
    channel="1,IA,A,,A,0.5,1,0,-999,999,400,1,P",
    rates="1\n1000,4",
    start="04/03/2024,05:06:07.5",
    tail="1",
    dat="1,0,10\n2,1000,20\n3,2000,30\n4,3000,40\n",
    encoding="utf-8",
):
    lines = [first, "1,1A,0D", channel, "50", rates, start, start, "ASCII", tail]
    (folder / "r.cfg").write_bytes("\n".join(lines).encode(encoding))
    (folder / "r.dat").write_text(dat)
    return folder / "r.cfg"


def rows(values, stamps=None):
    stamps = np.zeros(len(values)) if stamps is None else stamps
    return "".join(
        f"{n},{stamp:.0f},{value:.0f}\n"
        for n, (stamp, value) in enumerate(zip(stamps, values, strict=True), 1)
    )


@pytest.mark.parametrize("suffix", [".cfg", ".cff"])
@pytest.mark.parametrize("form", FORMS)
def test_what_is_written_reads_back_equal_in_the_library_and_here(tmp_path, form, suffix):
    path = write_comtrade(RECORD, tmp_path / f"r{suffix}", form=form)
    theirs, ours = comtrade.load(str(path), use_double_precision=True), read(path)
    assert theirs.analog_channel_ids == ["ia", "Bus Ua"]
    assert (theirs.station_name, theirs.frequency, theirs.start_timestamp) == ("Süd", 50, START)
    assert (ours.station, ours.mains_hz, ours.start_time, ours.rate_hz) == ("Süd", 50, START, 4000)
    np.testing.assert_allclose(theirs.time, np.arange(200) / 4000)
    step = 1e-7 if "32" in form else 2e-5
    for given_channel, their_values, channel in zip(
        RECORD.channels, theirs.analog, ours.channels, strict=True
    ):
        np.testing.assert_array_equal(their_values, channel.values())
        np.testing.assert_allclose(
            their_values, given_channel.values(), rtol=0, atol=step * max(their_values)
        )
    np.testing.assert_allclose(ours.signal("va"), -11_000 * WAVE, atol=0.2)


@pytest.mark.parametrize("form", FORMS)
def test_missing_samples_stay_missing(tmp_path, form):
    gappy = Recording.from_arrays({"ia": [1, np.nan, 3]}, 1000)
    path = write_comtrade(gappy, tmp_path / "r.cfg", form=form)
    assert np.isnan(comtrade.load(str(path)).analog[0][1])
    assert read(path).start_time is None
    with pytest.raises(InputError, match=r"missing samples.*sample 2"):
        read(path).signal("ia")


@pytest.mark.parametrize(("cfg", "dat"), [("r.CFG", "r.dat"), ("r.cfg", "R.Dat")])
def test_either_half_opens_the_pair_in_any_case(tmp_path, cfg, dat):
    record(tmp_path).rename(tmp_path / cfg)
    (tmp_path / "r.dat").rename(tmp_path / dat)
    assert read(tmp_path / cfg).samples == read(tmp_path / dat).samples == 4


def test_secondary_values_are_shown_as_stored_and_used_as_primary(tmp_path):
    recording = read(record(tmp_path, channel="1,IA,A,,kA,0.5,1,,-999,999,400,5,s"))
    for each in (recording, read(write_comtrade(recording, tmp_path / "copy.cfg"))):
        assert each.channels[0].values().tolist() == [6, 11, 16, 21]
        assert each.signal("ia")[0] == 6 * 1000 * 80


@pytest.mark.parametrize(
    ("first", "start", "expected"),
    [
        ("Bay,1", "03/04/24,05:06:07.5", datetime(2024, 3, 4, 5, 6, 7, 500000)),
        ("Bay,1", "03/04/95,05:06:07", datetime(1995, 3, 4, 5, 6, 7)),
        ("Bay,2013", "04/03/2024,5:06:07", datetime(2024, 3, 4, 5, 6, 7)),
        ("Bay,1,1999", "03/24/2024,05:06:07", datetime(2024, 3, 24, 5, 6, 7)),
        ("Bay,1,2013", "04/03/2024,05:06:07.123456789", pd.Timestamp("2024-03-04 05:06:07.123456789")),
        ("Bay,1,1999", "09/44/2025,05:06:07.0", None),
    ],
)
def test_start_times(tmp_path, first, start, expected):
    assert read(record(tmp_path, first=first, start=start)).start_time == expected


@pytest.mark.parametrize(
    ("station", "encoding"),
    [("Подстанция Восточная", "cp1251"), ("河南电力科学研究院", "gbk"), ("Estação", "cp1252")],
)
def test_text_in_the_relays_own_encoding(tmp_path, station, encoding):
    assert (
        read(record(tmp_path, first=f"{station},1,1999", tail="1\x1a\x1a", encoding=encoding)).station
        == station
    )


def test_time_from_stamps_with_a_multiplier_and_a_wrap(tmp_path):
    stamps = (2**32 - 1500 + 1000 * np.arange(4)) % 2**32
    path = record(tmp_path, first="Bay,1,1997", rates="0\n0,4", tail="0.25", dat=rows([1, 2, 3, 4], stamps))
    assert read(path).rate_hz == 4000


def test_several_rates_give_one_even_signal(tmp_path):
    times_s = np.r_[np.arange(160) / 4000, 0.04 + np.arange(40) / 1000]
    path = record(tmp_path, rates="2\n4000,160\n1000,200", dat=rows(900 * np.sin(314 * times_s)))
    for recording in (read(path), read(write_comtrade(read(path), tmp_path / "copy.cff"))):
        assert (recording.samples, recording.rate_hz, recording.lowest_rate_hz) == (200, 4000, 1000)
        assert recording.duration_s == pytest.approx(0.079)
        np.testing.assert_allclose(
            recording.signal("ia"), 450 * np.sin(314 * np.arange(317) / 4000) + 1, atol=1
        )


def test_a_stretch_too_slow_for_a_waveform_is_left_out_and_noted(tmp_path):
    recording = read(record(tmp_path, rates="2\n3200,64\n50,70", dat=rows(np.arange(70))))
    assert len(recording.signal("ia")) == 65
    assert "0 to 0.02 s" in recording.notes[0]


def test_a_row_lost_from_the_middle_is_a_gap(tmp_path):
    dat = rows(np.arange(40)).replace("\n20,0,19", "")
    with pytest.raises(InputError, match="samples are missing"):
        read(record(tmp_path, rates="1\n1000,40", dat=dat)).signal("ia")


def test_a_claim_of_more_samples_is_corrected_without_allocating_them(tmp_path):
    path = record(tmp_path, rates="1\n1000,9000000000")
    tracemalloc.start()
    recording = read(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert recording.samples == 4
    assert "9,000,000,000" in recording.notes[0]
    assert peak_bytes < 20e6


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2,2A,0D", "900000000,900000000A,0D", "over the limit"),
        ("2,2A,0D", "3,3A,0D", "does not hold the 3 analogue"),
        ("2,2A,0D", "2,0A,2D", "status channels only"),
        ("2,2A,0D", "[section]", "not a COMTRADE configuration"),
        ("\n1\r\n4000", "\n999999999\r\n4000", "claims 999999999 sample rates"),
        ("4000.0,200", "-4000,200", "bad rate"),
        ("BINARY", "BINARY32", "not BINARY32 rows"),
        ("BINARY", "ASCII", "not ASCII rows"),
        (",A,0.", ",A,0,", "decimal commas"),
    ],
)
def test_an_inconsistent_header_is_named(tmp_path, old, new, cause):
    path = write_comtrade(RECORD, tmp_path / "r.cfg", form="BINARY")
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    with pytest.raises(InputError, match=cause):
        read(path)


def test_a_configuration_without_its_data(tmp_path):
    path = record(tmp_path)
    path.with_suffix(".dat").unlink()
    with pytest.raises(InputError, match=r"Put r\.dat beside it"):
        read(path)


@settings(max_examples=80)
@given(form=st.sampled_from(FORMS), name=st.sampled_from(["r.cfg", "r.dat", "r.cff"]), kept=st.floats(0, 1))
def test_a_truncated_record_gives_its_true_start_or_an_error(tmp_path_factory, form, name, kept):
    damaged = tmp_path_factory.mktemp("cut") / name
    path = write_comtrade(RECORD, damaged.with_name(name.replace("dat", "cfg")), form=form)
    whole = read(path).signal("va")
    content = damaged.read_bytes()
    damaged.write_bytes(content[: int(kept * len(content))])
    try:
        recording = read(path)
    except InputError as error:
        assert error.__cause__ is None
    else:
        np.testing.assert_array_equal(recording.signal("va"), whole[: recording.samples])
        assert recording.samples == 200 or recording.notes


@settings(max_examples=150)
@given(
    form=st.sampled_from(FORMS),
    line=st.integers(0, 9),
    field=st.integers(0, 12),
    value=st.sampled_from(["", "0", "-1", "x", "nan", "inf", "1e308", "99999999999", "1,2", "\n"]),
)
def test_any_spoilt_field_gives_a_recording_or_an_error(tmp_path_factory, form, line, field, value):
    path = write_comtrade(RECORD, tmp_path_factory.mktemp("spoilt") / "r.cfg", form=form)
    lines = [text.split(",") for text in path.read_text(encoding="utf-8").splitlines()]
    lines[line][field % len(lines[line])] = value
    path.write_text("\n".join(map(",".join, lines)), encoding="utf-8")
    try:
        recording = read(path)
        assert 0 <= recording.duration_s < np.inf
        assert np.isfinite(recording.signal("ia")).all()
    except InputError as error:
        assert error.__cause__ is None or "bad field" in str(error)


def test_real_records_agree_with_the_expected_values(shared):
    folder = shared / "data/comtrade"
    with (folder / "expected.csv").open(encoding="utf-8") as file:
        expected = list(csv.DictReader(file))
    assert len(expected) == 39
    for row in expected:
        recording = read(folder / row["file"])
        assert (len(recording.channels), recording.samples) == (int(row["n_analog"]), int(row["n_samples"]))
        assert recording.channels[0].name == row["first_channel"]
        assert recording.duration_s == pytest.approx(float(row["duration_s"]), rel=1e-6), row["file"]
        assert recording.start_time == (pd.Timestamp(row["start_time"]) if row["start_time"] else None)
        ends = [float(row[end] or "nan") for end in ("first_value", "last_value")]
        np.testing.assert_allclose(recording.channels[0].values()[[0, -1]], ends, rtol=1e-8)
        assert sum(np.isnan(c.values()).sum() for c in recording.channels) == int(row["n_missing"])
