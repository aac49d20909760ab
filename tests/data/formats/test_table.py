import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgefault import InputError
from edgefault.data import read

RATE_HZ = 10_000
TIME = np.arange(400) / RATE_HZ
AMPS = np.round(12 * np.sin(314 * TIME + 1), 3)
VOLTS = np.round(1500 * np.sin(314 * TIME + 0.3), 2)


def rows(pattern):
    values = zip(range(len(TIME)), TIME, AMPS, VOLTS, strict=True)
    return "".join(
        pattern.format(n=n, t=t, ms=t * 1e3, us=t * 1e6, i=i, ma=i * 1e3, v=v) + "\n" for n, t, i, v in values
    )


def beside(settings, pattern):
    lines = rows(pattern).splitlines()
    return "".join(
        f"{left},{line}\n" for left, line in zip(settings + [",,"] * len(lines), lines, strict=False)
    )


def with_line(text, number, line):
    lines = text.splitlines()
    lines[number - 1 : number] = [] if line is None else [line]
    return "\n".join(lines) + "\n"


CLEAN = "Time (s),Current (A),Voltage (V)\n" + rows("{t:.4f},{i},{v}")
IN_AMPERES = {
    "clean": CLEAN,
    "units after names": "time_ms,current_ma\n" + rows("{ms:.1f},{ma:.0f}"),
    "units after slashes": "t/µs\tI/A\n" + rows("{us:.0f}\t{i}"),
    "units in words": "in s,C1 in A\n" + rows("{t:.6E},{i}"),
    "a unit as a name": "Time (ms),Amps\n" + rows("{ms:.1f},{i}"),
    "units in the cells": "t,i\n" + rows("{ms:.1f} ms,{ma:.0f} mA"),
    "unit row": "x-axis,1\nsecond,Ampere\n" + rows("{t:+.5E},{i:+.5E}"),
    "unit row in brackets": ("Zeit;Kanal A\n(ms);(mA)\n\n" + rows("{ms:.2f};{ma:.1f}")).replace(".", ","),
    "step below its key": "X,CH1,Start,Increment,\nSequence,Ampere,-2e-2,1e-4\n" + rows("{n},{i},"),
    "step below its key, no index": "CH1,Start,Increment,\nAmpere,-2e-2,1e-4\n" + rows("{i},"),
    "step in the headings": "CH1A,t0 =-2.0e-02, tInc = 1.0e-04,\n" + rows("{i},,"),
    "step with its unit": "Channel\t:,CH1\nTime interval\t:,100.00uS\n\nindex,I(mA)\n" + rows("{n},{ma:.0f}"),
    "rate in a comment": "# Sample rate: 10 kHz\n# current_a\n" + rows("{i}"),
    "settings above": "Model,X\nVertical Units,V,,Vertical Units,A\n\nTIME,CH1,CH2\n"
    + rows("{t:.4f},{v},{i}"),
    "settings by channel": "Vertical Units,CH1:V CH2:A\nHorizontal Units,us\n"
    + "Source,CH1,CH2\nSecond,Value,Value\n"
    + rows("{t:.4f},{v},{i}"),
    "settings beside": beside(
        ["Record Length,400,Points", "Sample Interval,1e-4,s", "Vertical Units,A,"], "{t:.4f}, {i},"
    ),
    "settings like data": "Samples\t400\t400\nY_Unit_Label\tVolts\tAmps\nDelta_X\t1e-4\t1e-4\nX_Value\ta\tb\n"
    + rows("\t{v}\t{i}"),
    "a time for each channel": "Time (s),U (V),Time (s),I (A)\n" + rows("{t:.4f},{v},{t:.4f},{i}"),
    "time last": "Current [A],Time [s]\n" + rows("{i},{t:.4f}"),
    "spaces": "% time (s)   current (A)\n" + rows("  {t:.4f}   {i}"),
    "date and time": "stamp,current_a\n" + rows("2024-03-01 10:00:{t:07.4f},{i}"),
    "time of day": "Time (hh:mm:ss);current_a\n" + rows("10:00:{t:07.4f};{i}").replace(".", ","),
    "comma in the time of day": "X-Data,I[Amps]\n" + rows("0d - 00:00:00,{us:06.0f},{i}"),
    "sample numbers first": "Sample Number,Date/Time,I (A)\n" + rows("{n},3/4/2024 1:02:{t:07.4f} PM,{i}"),
    "pandas index": ",time,current_a\n" + rows("{n},{t:.4f},{i}"),
    "a column of remarks": "time,current_a,note\n" + rows("{t:.4f},{i},ok"),
    "titles and a footer": "Bench 3\nDate,2024-03-01\n,,\n" + CLEAN + ",,\nTotal,12,13\nEnd of data\n",
    "empty rows": CLEAN.replace("\n0.0100", "\n,,\n\n  \n0.0100") + ",,\n",
    "thousands": "Time (s);Current (mA)\n" + rows("{t:.4f};{ma:,.1f}").translate(str.maketrans(".,", ",.")),
    "quoted decimal commas": "time_s,current_a\n"
    + rows('"{t:.4f}"|"{i}"').replace(".", ",").replace("|", ","),
    "empty values at the ends": with_line(CLEAN, 1, CLEAN.splitlines()[0] + "\n-0.0001,,") + "0.0400,,\n",
}
WITHOUT_UNIT = {
    "no header": rows("{t:.4f},{i}"),
    "no header, tabs and decimal commas": rows("{t:.4f}\t{i}").replace(".", ","),
    "probe volts": "Source,CH1\nSecond,Volt\n" + rows("{t:.4f},{i}"),
    "trigger table": "SCOPE,1,Waveform\nSegments,1,SegmentSize,400\n#1,24-Feb-2016 16:34:36,0\nTime,Ampl\n"
    + rows("{t:.4f},{i}"),
    "counts under amperes": "Vertical Units,A,\nSampling Period,1e-4,\nMode,Fast,\nWaveform Data,\n"
    + rows("{i},"),
    "input A is not amperes": "Time,Channel A\n" + rows("{t:.4f},{i}"),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "capture.csv"

    def save(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.mark.parametrize("kind", IN_AMPERES)
def test_each_kind_of_export_gives_the_same_amperes(saved, kind):
    recording = read(saved(IN_AMPERES[kind]))
    assert recording.rate_hz == RATE_HZ
    np.testing.assert_allclose(recording.signal("current"), AMPS, atol=1e-9)


@pytest.mark.parametrize("kind", WITHOUT_UNIT)
def test_an_export_without_amperes_needs_a_scale(saved, kind):
    path = saved(WITHOUT_UNIT[kind])
    with pytest.raises(InputError, match=r"scale is unknown.*--scale"):
        read(path).signal("current")
    recording = read(path, scale=10)
    assert recording.rate_hz == RATE_HZ
    np.testing.assert_allclose(recording.signal("current"), 10 * AMPS)


@given(
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    case=st.sampled_from([str, str.upper, str.lower]),
    title=st.sampled_from(["", "Prüfstand für Lichtbögen\n\n", "sep=;\n"]),
)
def test_the_way_a_file_is_saved_changes_nothing(saved, marks, line_end, encoding, case, title):
    text = title + case(CLEAN).translate(str.maketrans(",.", marks))
    recording = read(saved(text.replace("\n", line_end), encoding))
    assert recording.rate_hz == RATE_HZ
    np.testing.assert_allclose(recording.signal("current"), AMPS)
    np.testing.assert_allclose(recording.signal("voltage"), VOLTS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_file_longer_than_the_part_that_is_examined(saved, encoding):
    values = np.r_[np.zeros(40_000), np.full(10, 0.5)]
    text = "t (µs);I (A)\n" + "".join(f"{10 * n};{value:g}\n" for n, value in enumerate(values))
    recording = read(saved(text.replace(".", ","), encoding))
    assert recording.rate_hz == 100_000
    np.testing.assert_array_equal(recording.signal("current"), values)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_line(CLEAN, 3, "0.0001,oops,1"), "line 3: 'oops' is not a number"),
        (with_line(CLEAN, 300, "0.0298,1,5,2"), "line 300|4 cells"),
        (with_line(rows("{t:.4f},{i}"), 1, "about 0.0,1.5"), "line 1"),
        (with_line(CLEAN, 200, None), "samples are missing between 0.0197 s and 0.0199 s"),
        (with_line(CLEAN, 200, "0.0198,,1"), "missing samples.*sample 199"),
        (with_line(CLEAN, 2, "0.0000,NaN,NaN"), "missing samples.*sample 1"),
        (with_line(CLEAN, 200, "0.0198,∞,1"), "missing samples"),
        (with_line(CLEAN, 200, "0.0198,9.9E+37,1"), "missing samples"),
        (with_line("# rate_hz=1000\ncurrent_a\n" + rows("{i}"), 50, '""'), "missing samples"),
        (CLEAN + rows("{t:.4f},{i},{v}"), "does not advance at sample 401"),
        (rows("{t:.4f};{i}") * 60 + "0,04;1,5\n" * 50, "line 24001"),
        (",".join(map(str, AMPS)), "along the rows"),
        (CLEAN + CLEAN, "line 402"),
        (CLEAN.replace(".", ","), "decimal commas"),
        ("time,current_a\n" + rows("{ms:.1f},{i}"), "time column has no unit"),
        ("current_a\n" + rows("{i}"), "--rate"),
        ("12,5\n13,25\n11,75\n", "ambiguous"),
        ("t;i\n0;999\n1;1,001\n2;1,003\n", "ambiguous"),
        ("t;i\n0.0001;1,5\n0.0002;1,25\n", "mixes"),
        ("time,current\n", "no rows of numbers"),
        ("time_s\n" + rows("{t}"), "no channel"),
        ("", "empty"),
        ("\x01\0\x02\0\0\0\x7f" * 99, "not text|no rows"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_read_for_certain_is_named(saved, text, cause):
    with pytest.raises(InputError, match=cause) as error:
        read(saved(text)).signal("current")
    assert "capture.csv" in str(error.value)


def test_rate_settles_the_unit_of_time_but_may_not_contradict_it(saved):
    assert (
        read(saved(rows("{ms:.1f},{i}")), rate_hz=RATE_HZ, scale=1).signal("current").tolist()
        == AMPS.tolist()
    )
    assert read(saved(rows("{ms:.1f},{i}")), channels="time_ms,current").rate_hz == RATE_HZ
    with pytest.raises(InputError, match=r"10000 Hz, but --rate .* 5000 Hz"):
        read(saved(CLEAN), rate_hz=5000)


def test_one_column_with_decimal_commas_is_not_two(saved):
    recording = read(saved(rows("{i}").replace(".", ",")), rate_hz=RATE_HZ, scale=1)
    np.testing.assert_allclose(recording.signal("current"), AMPS)


@pytest.mark.parametrize(
    ("rate_hz", "form"), [(6400, ".4f"), (15360, ".5f"), (40_000, ".2E"), (250_000, ".4f")]
)
def test_times_with_few_digits_are_still_even(saved, rate_hz, form):
    text = "time_s,i\n" + "".join(f"{(n - 1000) / rate_hz:{form}},{n % 7}\n" for n in range(2000))
    recording = read(saved(text))
    assert recording.rate_hz == pytest.approx(rate_hz, rel=1e-3)
    assert len(recording.signal("current", need_scale=False)) == 2000


@given(st.sets(st.integers(3, 399), min_size=1, max_size=12))
def test_lost_rows_are_never_closed_up(saved, lost):
    text = "".join(line for n, line in enumerate(CLEAN.splitlines(keepends=True)) if n not in lost)
    with pytest.raises(InputError, match="samples are missing"):
        read(saved(text)).signal("current")


@given(
    kind=st.sampled_from(sorted(IN_AMPERES)),
    cut=st.integers(0, 300),
    junk=st.text(',;\t"\n -.e1x', max_size=6),
    at=st.integers(0, 300),
)
def test_a_damaged_table_is_read_or_refused_on_purpose(saved, kind, cut, junk, at):
    text = IN_AMPERES[kind][:cut]
    try:
        assert read(saved(text[:at] + junk + text[at:])).samples > 0
    except InputError as error:
        assert not isinstance(
            error.__cause__, LookupError | NameError | TypeError | AttributeError | StopIteration
        )


def test_real_instrument_exports(shared):
    folder = shared / "data/instrument_exports"
    with (folder / "labels.csv").open(encoding="utf-8") as file:
        expected = list(csv.DictReader(file))
    assert len(expected) == 11
    for row in expected:
        recording = read(folder / row["file"])
        assert recording.rate_hz == pytest.approx(float(row["rate_hz"]), rel=1e-9), row["file"]
        assert len(recording.channels) == int(row["channels"])
        if row["samples"]:
            assert recording.samples == int(row["samples"])
            assert recording.channels[0].values()[0] == pytest.approx(float(row["first_value"]))
