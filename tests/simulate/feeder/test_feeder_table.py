import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgefault.errors import InputError
from edgefault.simulate.feeder.circuit import Circuit
from edgefault.simulate.feeder.feeder import Feeder, State
from edgefault.simulate.feeder.reading import read_feeder

TABLE = """from,to,r_ohm,x_ohm,load_kw,load_kvar,tie,kv
Works,Mühle,0.5,0.8,300,100,,11
Farm,Mühle,1.5,1.25,40,10,,
Mühle,School,1,1,200,80,,
Farm,School,2,2,,,yes,
"""


@pytest.fixture
def read(tmp_path):
    def read_text(text, encoding="utf-8"):
        (tmp_path / "lines.csv").write_bytes(text.encode(encoding))
        return read_feeder(tmp_path / "lines.csv")

    return read_text


def test_a_table_keeps_its_names_and_its_lines_are_turned_outwards(read):
    feeder = read(TABLE)
    assert feeder.buses == ["Works", "Mühle", "Farm", "School"]
    assert feeder.sections == ["Works-Mühle", "Farm-Mühle", "Mühle-School", "Farm-School"]
    assert [(line.start, line.end, line.tie) for line in feeder.lines] == [
        (0, 1, False),
        (1, 2, False),
        (1, 3, False),
        (2, 3, True),
    ]
    assert (feeder.kv, feeder.load_kw, feeder.lines[1].x0_ohm) == (11, [0, 340, 0, 200], 3.75)
    assert Feeder.from_description(feeder.described()) == feeder


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_table_as_a_european_spreadsheet_saves_it_reads_the_same(read, encoding):
    saved = TABLE.replace(",", ";").replace(".", ",").replace("\n", "\r\n").replace("from;to", "From; To")
    assert read(saved + ";;;;;;;\r\n", encoding) == read(TABLE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("yes", "", "closes a loop"),
        ("Farm,Mühle", "Farm,Island", "no path to the substation"),
        ("0.5", "0.5 ohm", "row 2: r_ohm is 0.5 ohm"),
        ("0.5", "", "row 2: r_ohm is empty"),
        ("300", "-300", "load_kw is -300"),
        ("0.8", "0", "line Works-Mühle is not possible"),
        ("load_kvar", "pv_kw", "pv_kw cannot be modelled"),
        (",11", ",11000", "11000 kV"),
        ("10,,\n", "10,,0.4\n", "one kv, and no transformer"),
        ("yes", "maybe", "tie is maybe"),
        ("x_ohm", "x", "needs a row for each line"),
        ("Mühle,School", "Farm,School", "two lines are called Farm-School"),
    ],
)
def test_a_table_that_cannot_be_simulated_is_refused_with_the_cause(read, old, new, message):
    with pytest.raises(InputError, match=f"lines.csv.*{message}"):
        read(TABLE.replace(old, new, 1))


def test_loads_in_watts_are_noticed(read):
    with pytest.raises(InputError, match="cannot carry its loads"):
        Circuit(read(TABLE.replace("300", "300000")), State())


def test_an_unknown_name_lists_the_shipped_feeders():
    with pytest.raises(InputError, match="ieee33, town7"):
        read_feeder("ieee34")


@given(st.integers(0, len(TABLE) - 1), st.text('-,;"\n0.9ex ', max_size=3))
def test_a_damaged_table_is_read_or_refused(tmp_path_factory, at, text):
    path = tmp_path_factory.mktemp("table") / "lines.csv"
    path.write_text(TABLE[:at] + text + TABLE[at + 1 :], encoding="utf-8")
    try:
        assert len(read_feeder(path).lines) >= 2
    except InputError as error:
        assert "lines.csv" in str(error)
