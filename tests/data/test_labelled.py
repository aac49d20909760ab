from datetime import datetime

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from edgefault import InputError
from edgefault.data import (
    Labelled,
    Recording,
    find_recordings,
    read,
    read_labelled,
    write_comtrade,
    write_labelled,
)

COUNTS = (1000 * np.sin(314 * np.arange(5000) / 5000)).astype(np.int16)
SHEET = """\
file,label,load,rate_hz,mains_hz,amps_per_count,arc_start_s,group,time,bench
a.flac,arc,kettle,5000,50,0.025,0.25,day one,2024-03-04T10:11:12,x
sub/café.flac,normal,drill,5000,60,0.5,,,,y
"""


def fill(folder, *names, sheet=None):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, COUNTS, 5000)
    if sheet is not None:
        (folder / "labels.csv").write_text(sheet, encoding="utf-8")
    return folder


@pytest.fixture
def folder(tmp_path):
    return fill(tmp_path, "a.flac", "sub/café.flac", sheet=SHEET)


@given(
    marks=st.sampled_from([",.", ";.", ";,", "\t,"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\n,,\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    case=st.sampled_from([str, str.upper, str.title]),
    title=st.sampled_from(["", "Recordings of March\n\n"]),
    slash=st.sampled_from("/\\"),
    name=st.sampled_from(["labels.csv", "Labels.CSV"]),
)
def test_labels_however_they_are_saved(tmp_path_factory, marks, line_end, encoding, case, title, slash, name):
    folder = fill(tmp_path_factory.mktemp("sheet"), "a.flac", "sub/café.flac")
    text = title + SHEET.replace("\n", line_end).translate(str.maketrans(",./", marks + slash))
    (folder / name).write_bytes(case(text.replace(",flac", ".flac")).encode(encoding))
    arc, normal = read_labelled(folder)
    assert (arc.label, arc.load, arc.group, arc.group_given) == ("arc", "kettle", "day one", True)
    assert arc.intervals == ((0, 0.25, "normal"), (0.25, 1, "arc"))
    assert (arc.recording.start_time, list(arc.extra)) == (datetime(2024, 3, 4, 10, 11, 12), ["bench"])
    assert (normal.label, normal.group_given, normal.intervals) == ("normal", False, ())
    assert normal.recording.mains_hz == 60
    np.testing.assert_allclose(arc.recording.signal("current"), 0.025 * COUNTS)


def test_one_file_takes_its_row_and_arguments_outweigh_it(folder):
    np.testing.assert_allclose(read(folder / "sub/café.flac").signal("current"), 0.5 * COUNTS)
    given_all = read(folder / "a.flac", rate_hz=4000, scale=32768)
    assert (given_all.rate_hz, given_all.mains_hz) == (4000, 50)
    np.testing.assert_array_equal(given_all.signal("current"), COUNTS)
    assert [item.label for item in read_labelled([folder / "a.flac", folder])] == ["arc", "normal"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("5000,50", '"5,000",50', "line 2: rate_hz '5,000' is ambiguous"),
        ("0.025", "0,025", "line 2: it has more cells"),
        ("0.025", "0.00", "rounded"),
        ("0.025", "about 1", "not a number"),
        ("0.25", "250", "outside the recording"),
        ("2024-03-04T10:11:12", "04/03/2024 10:11", "day and month"),
        ("a.flac,arc", "a.flac,normal", "labelled normal but has an arc_start_s"),
        ("a.flac,arc", ",arc", "names no file"),
        ("sub/café.flac", "a.flac", "listed twice"),
        ("file,", "name,", "headings `file` and `label`"),
        ("bench", "Label", "two columns"),
    ],
)
def test_a_doubtful_sheet_is_named(folder, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read_labelled(fill(folder, sheet=SHEET.replace(old, new)))


def test_every_unusable_file_is_listed_and_left_out_only_when_asked(folder, capfd):
    fill(folder, "forgotten.flac", sheet=SHEET + "gone.flac,arc\nbroken.flac,arc\n")
    (folder / "broken.flac").write_text("not audio")
    (folder / "scope.wfm").write_text("binary")

    def check(item):
        if item.recording.mains_hz == 60:
            raise InputError("it is on the wrong mains")

    with pytest.raises(InputError, match=r"(?s)5 of 6 .*--skip-unusable") as error:
        read_labelled(folder, check=check)
    assert len(read_labelled(folder, check=check, skip_unusable=True)) == 1
    for report in (str(error.value), capfd.readouterr().err):
        for reason in (
            "gone.flac: there is no",
            "broken.flac: it is damaged",
            "forgotten.flac: it has no label",
        ):
            assert reason in report
        assert "scope.wfm: .wfm files" in report and "café.flac: it is on the wrong mains" in report


def test_only_recordings_are_found(folder):
    fill(folder, "as_found/original.wav", ".hidden/b.wav", "new.wav")
    write_comtrade(Recording.from_arrays({"ia": COUNTS}, 5000), folder / "relay.CFG")
    for name in ("README.txt", "SOURCE.md", "relay.hdr"):
        (folder / name).write_text("notes")
    (folder / "sub/loop").symlink_to(folder)
    assert [path.name for path in find_recordings([folder])] == [
        "a.flac",
        "café.flac",
        "new.wav",
        "relay.CFG",
    ]
    with pytest.raises(InputError, match="no such file"):
        find_recordings([folder / "typo"])


@pytest.mark.parametrize(
    ("names", "sources", "labels"),
    [
        (["Animal/x/1.wav", "tree/1.wav"], ["."], ["animal", "tree"]),
        (["kettle/arc/1.wav", "kettle/normal/1.wav"], ["."], ["arc", "normal"]),
        (["arc/kettle/1.wav", "normal/1.wav"], ["arc", "normal"], ["arc", "normal"]),
        (["arc/animal/1.wav"], ["arc"], ["animal"]),
    ],
)
def test_labels_from_folder_names(tmp_path, names, sources, labels):
    fill(tmp_path, *names)
    items = read_labelled([tmp_path / source for source in sources])
    assert [item.label for item in items] == labels
    assert len({item.group for item in items}) == len(items)


def test_intervals_outweigh_the_onset_and_are_checked(folder):
    sheet = folder / "intervals.csv"
    sheet.write_text("file;start_s;end_s;label\na.flac;0,5;0,75;Arc\na.flac;0,1;0,2;normal\n")
    assert read_labelled(folder)[0].intervals == ((0.1, 0.2, "normal"), (0.5, 0.75, "arc"))
    for row, cause in (
        ("a.flac,0.1,0.6,normal", "overlaps"),
        ("a.flac,5,6,", "not inside"),
        ("b.flac,0,1,", "no such"),
    ):
        sheet.write_text(f"file,start_s,end_s,label\na.flac,0.5,0.75,arc\n{row}\n")
        with pytest.raises(InputError, match=cause):
            read_labelled(folder)


def arc_capture(path, probe=1.0, onset_s=0.3137):
    time = np.arange(10_000) / 10_000
    wave = np.sin(2 * np.pi * 50 * time)
    volts = np.select([time < onset_s, time < 0.8], [0.2 * wave, 25 * np.sign(wave)], 325 * wave)
    volts += np.random.default_rng(0).normal(0, 0.3, len(time))
    arrays = {"current": wave, "Arc voltage": volts * probe, "mains voltage": 325 * wave}
    write_comtrade(Recording.from_arrays(arrays, 10_000), path)


def test_the_arc_voltage_gives_the_onset_and_an_open_gap_has_no_label(tmp_path):
    arc_capture(tmp_path / "a.cfg")
    (item,) = read_labelled(tmp_path)
    normal, arc = item.intervals
    assert (item.label, normal.label, arc.label) == ("arc", "normal", "arc")
    assert (normal.end_s, arc.start_s, arc.end_s) == pytest.approx((0.3137, 0.3137, 0.8), abs=2e-4)
    with pytest.raises(InputError, match=r"labelled normal, but its arc voltage shows an arc at 0\.31"):
        read_labelled(fill(tmp_path, sheet="file,label\na.cfg,normal\n"))


def test_an_arc_voltage_seen_through_a_probe_is_not_called_normal(tmp_path):
    arc_capture(tmp_path / "a.cfg", probe=0.01)
    with pytest.raises(InputError, match="volts_per_count"):
        read_labelled(tmp_path)
    assert read_labelled(fill(tmp_path, sheet="file,volts_per_count\na.cfg,100\n"))[0].label == "arc"


def test_array_pairs_mix_with_folders(folder):
    x = np.random.default_rng(0).normal(size=(3, 100))
    items = read_labelled([(x, np.array([True, False, True])), folder], rate_hz=5000)
    assert [item.label for item in items] == ["1", "0", "1", "arc", "normal"]
    np.testing.assert_array_equal(items[1].recording.signal("current"), x[1])
    with pytest.raises(InputError, match="3 rows"):
        read_labelled((x, ["arc"]), rate_hz=5000)


def items_to_write():
    amps = COUNTS / 77
    lone = Recording.from_arrays({"current": amps}, 1_000_000.5, mains_hz=50, name="../run")
    several = read(np.c_[amps, 2 * amps], rate_hz=4096, channels="va,ia")
    yield Labelled(lone, "arc", "=day 1", "kettle", ((0.001, 0.002, "arc"),), {"bus": "-3"})
    yield Labelled(lone, "normal")
    yield Labelled(several, "tree")


def test_a_written_folder_reads_back(tmp_path):
    paths = write_labelled(tmp_path / "out", items_to_write())
    assert [path.name for path in paths] == ["run.flac", "run_2.flac", "array.cfg"]
    assert ",'=day 1," in (tmp_path / "out/labels.csv").read_text()
    for back, item in zip(read_labelled(tmp_path / "out"), items_to_write(), strict=True):
        assert (back.label, back.load, back.intervals) == (item.label, item.load, item.intervals)
        assert (back.recording.rate_hz, back.recording.mains_hz) == (
            item.recording.rate_hz,
            item.recording.mains_hz,
        )
        assert back.group == item.group if item.group_given else not back.group_given
        assert back.extra["bus"] == item.extra.get("bus", "")
        np.testing.assert_allclose(
            back.recording.signal("current"), item.recording.signal("current"), atol=2e-6
        )


def test_writing_neither_overwrites_nor_leaves_half_a_folder(folder):
    with pytest.raises(InputError, match="already holds"):
        write_labelled(folder, items_to_write())
    assert (folder / "labels.csv").read_text(encoding="utf-8") == SHEET

    def interrupted():
        yield from items_to_write()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_labelled(folder / "out", interrupted())
    assert not list((folder / "out").iterdir())


@pytest.mark.parametrize(
    ("name", "count", "channels", "role"),
    [
        ("arc_hv_tracking", 1, None, "current"),
        ("normal_aku_250k", 219, None, "current"),
        ("normal_hfhad_6k4", 625, None, "current"),
        ("normal_pitt_switching", 56, None, "current"),
        ("normal_ufsm_turn_on", 327, None, "current"),
        ("incipient_cn", 143, "ia,ib,ic,in,va,vb,vc", "vc"),
        ("recloser_us", 14, "VX1,VX2,VX3", "vc"),
        ("tree_contact_cn", 17, None, "vn"),
        ("sim_earthfault_de", 22, None, "in"),
        ("sim_ieee123", 6, None, "ic"),
    ],
)
def test_real_folders(shared, name, count, channels, role):
    items = read_labelled(shared / "data" / name, channels=channels)
    assert len(items) == count
    assert all(item.group_given and item.recording.mains_hz in (50, 60) for item in items)
    assert items[-1].recording.signal(role, need_scale=role == "current").std() > 0
