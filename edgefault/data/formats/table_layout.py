"""Where the numbers are in a text export, and what the text round them says.

Nothing here knows a maker. The data is the commonest kind of row; the rows above it and the cells beside
it are headings, units and settings.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from edgefault.data.formats.columns import setting_key
from edgefault.data.units import MAYBE_THOUSANDS, NUMBER, parse_quantity, parse_unit
from edgefault.errors import InputError

SPACES = " "
CLOCK = r"(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)"
# What instruments and spreadsheets write for a sample that they lack or that is out of range.
MISSING = re.compile(r"(?i)[-+]?(nan|inf|infinity|∞|n/?a|null|none|over|#.*[!?]|#n/a|\*+|1\.#\w+)")
_NUMBER = re.compile(NUMBER)
_STAMP = re.compile(rf"(?:.*[ T])?{CLOCK}(?: ?[AP]M|Z|[-+]\d\d:?\d\d)?")
_OTHER_MARK = {".": ",", ",": "."}
_BLANK, _VALUE, _TIME, _TEXT = range(4)
Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    decimal: str  # empty if the first rows hold only whole numbers
    thousands: str
    first_line: int  # of the data, from 0
    width: int
    numeric: list[int]  # the columns that hold numbers
    stamp: int | None  # the column that holds the time of day
    split_stamp: bool  # a decimal comma has cut the time of day in two
    headings: dict[int, str]
    units: dict[int, str]
    settings: list[tuple[str, list[str]]]


@lru_cache(maxsize=4096)
def _kind(cell: str) -> int:
    if not cell:
        return _BLANK
    if _NUMBER.fullmatch(cell) or MISSING.fullmatch(cell) or parse_quantity(cell):
        return _VALUE
    return _TIME if _STAMP.fullmatch(cell) else _TEXT


def _split(lines: list[str], delimiter: str) -> Rows:
    if delimiter == SPACES:
        # A unit in brackets belongs to the heading before it.
        return [
            [c.strip('"') for c in re.findall(r'"[^"]*"|\S+(?: [(\[][^\s)\]]+[)\]])?', x.lstrip("#% "))]
            for x in lines
        ]
    return [
        [c.strip() for c in next(csv.reader([x], delimiter=delimiter, skipinitialspace=True), [])]
        for x in lines
    ]


def _delimiter(lines: list[str], name: str) -> str:
    sample = [line for line in lines if re.search(r"\d", line) and not line.startswith("#")][-60:]
    if not sample:
        raise InputError(f"{name}: it holds no rows of numbers. Export the waveform as CSV.")
    for delimiter in ";\t|":
        if sum(delimiter in line.strip() for line in sample) > len(sample) / 2:
            # A tab after each comma is padding.
            return "," if delimiter == "\t" and re.search(r",\s*\t|\t\s*,", sample[-1]) else delimiter
    bare = [line.strip() for line in lines if re.fullmatch(r"\s*[-+]?\d+(,\d+([eE][-+]?\d+)?)?\s*", line)]
    paired = [line for line in bare if "," in line]
    if (
        paired
        and sum(line.strip() in bare for line in sample) > 0.9 * len(sample)
        and not _has_signed_pair(lines)
    ):
        return _one_column_or_two(lines, bare, paired, name)

    def clean_cells(delimiter: str) -> tuple[int, int]:
        kinds = Counter(_kind(cell) for row in _split(sample, delimiter) for cell in row)
        return kinds[_VALUE] + kinds[_TIME] - kinds[_TEXT], delimiter == ","

    return max((",", SPACES), key=clean_cells)


def _has_signed_pair(lines: list[str]) -> bool:
    return any(re.fullmatch(r"\s*[-+]?\d+,[-+]\d+\s*", line) for line in lines)


def _one_column_or_two(lines: list[str], bare: list[str], paired: list[str], name: str) -> str:
    """`12,5` is one number with a decimal comma, or two whole numbers."""
    above = [line for line in lines[: [x.strip() for x in lines].index(bare[0])] if line.strip()]
    if any(re.search(r"^-0,|,0\d|[eE]", line) for line in paired) or len(paired) < 0.99 * len(bare) - 1:
        return ";"
    if above:
        return "," if "," in above[-1] else ";"
    firsts = [int(line.partition(",")[0]) for line in paired]
    if firsts == sorted(set(firsts)):
        return ","
    raise InputError(
        f"{name}: {paired[0]!r} is ambiguous: one number with a decimal comma, or two columns. "
        "Add a row of headings."
    )


def number_marks(columns: Iterable[Iterable[str]], name: str) -> tuple[str, str]:
    """The decimal mark and the thousands mark; empty where the numbers show none."""
    shown, doubtful, grouped_by = set(), [], set()
    for column in columns:
        numbers = [cell for cell in column if _NUMBER.fullmatch(cell)]
        marked = {cell: marks for cell in numbers if (marks := re.findall("[.,]", cell))}
        for cell, marks in marked.items():
            if len(marks) > 1:
                grouped_by.add(marks[0])
                shown.add(_OTHER_MARK[marks[0]])
            elif MAYBE_THOUSANDS.fullmatch(cell.lstrip("+-")):
                doubtful.append((cell, marks[0], len(marked) < len(set(numbers) - {"0"})))
            else:
                shown.add(marks[0])
    # Three digits after the mark in every cell are decimals; beside whole numbers they may be thousands.
    if not shown and any(beside_whole for _, _, beside_whole in doubtful):
        raise InputError(
            f"{name}: {doubtful[0][0]!r} is ambiguous: its mark may be decimal or thousands. "
            "Save the numbers without thousands marks."
        )
    shown = shown or {mark for _, mark, _ in doubtful}
    if len(shown) == 2:
        raise InputError(f"{name}: it mixes decimal points and decimal commas. Save it with one of them.")
    grouped_by |= {mark for _, mark, _ in doubtful} - shown
    return "".join(shown), "".join(grouped_by)


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _first_data_row(rows: Rows, name: str) -> tuple[int, list[int]]:
    """Where the data starts, and the columns that its commonest kind of row fills."""
    shapes = [tuple(map(_kind, row)) for row in rows]
    weights: Counter[tuple[int, ...]] = Counter()
    for kinds in shapes:
        if _VALUE in kinds:
            # In a short file, rows of settings may outnumber the data. They start with text.
            numbers_only = tuple(_BLANK if kind == _TEXT else kind for kind in kinds)
            weights[numbers_only] += 1 if kinds[0] == _TEXT else 10 * kinds.count(_VALUE)
    if not weights:
        raise InputError(f"{name}: it holds no rows of numbers. Export the waveform as CSV.")
    shape = max(weights, key=weights.__getitem__)
    columns = [column for column, kind in enumerate(shape) if kind]

    def kinds_of(row: list[str]) -> list[int]:
        return [_kind(_cell(row, column)) for column in columns]

    def is_full(row: list[str]) -> bool:
        return kinds_of(row) == [shape[column] for column in columns]

    def is_data(row: list[str]) -> bool:
        # pandas heads unnamed columns 0, 1, 2, after an empty cell for its index.
        numbered = [""] * (row[0] == "") + [str(n) for n in range(len(columns) - (row[0] == ""))]
        is_above_decimals = len(columns) > 2 and len(rows) > 1 and all("." in cell for cell in rows[1])
        if row is rows[0] and row == numbered and (row[0] == "" or is_above_decimals):
            return False
        if _kind(row[0]) == _TEXT:
            # A spoilt first cell, unlike the key of a setting, still has a number in it.
            is_spoilt = re.search(r"\d[.,]\d+$", row[0]) and set(kinds_of(row)[1:]) == {_VALUE}
            return is_full(row) or bool(is_spoilt)
        return kinds_of(row)[0] == shape[columns[0]] or (
            _VALUE in kinds_of(row) and _TEXT not in kinds_of(row)
        )

    # The data is the longest run of such rows: settings for each channel make short runs that look the same.
    runs = [
        list(run)
        for is_run, run in groupby((i for i, row in enumerate(rows) if any(row)), lambda i: is_data(rows[i]))
        if is_run
    ]
    if not runs:
        raise InputError(f"{name}: it holds headings but no samples. Export the capture again.")
    # An earlier run that starts with a number is data too, with a bad row after it that is to be reported.
    longest = max(runs, key=len)
    start = next(
        r for r in runs if r is longest or any(is_full(rows[i]) and _kind(rows[i][0]) != _TEXT for i in r)
    )
    return start[0], columns


def _is_unit_row(cells: list[str]) -> bool:
    def is_unit(cell: str) -> bool:
        return bool(parse_unit(cell) or re.fullmatch(r"(?i)[(\[].*[)\]]|-*|sequence|value|counts?", cell))

    # After the unit of time, anything short is a unit.
    after_time = (parse_unit(cells[0]) or [""])[0] == "s" and all(len(cell) <= 2 for cell in cells[1:])
    says_something = any(cell.lower() not in ("", "value") for cell in cells)
    return says_something and (all(map(is_unit, cells)) or after_time)


def _headings(above: Rows, columns: list[int]) -> tuple[list[str], list[str]]:
    """The row of names and the row of units, among the last rows above the data."""
    units: list[str] = []
    for row in reversed(above[-3:]):
        row = [cell.lstrip("#% ") for cell in row]
        cells = [_cell(row, column) for column in columns]
        key = setting_key(row[0])
        if not units and _is_unit_row(cells) and not (key and columns[0] > 0):
            units = [cell.strip("()[] ") if parse_unit(cell) or cell[:1] in "([" else "" for cell in row]
        elif key is None or key[0] == "names":
            is_title = (len(columns) > 1 and not any(cells[1:])) or re.search(
                r"=|:(?![a-z])", cells[0] or row[0]
            )
            has_values = any(_kind(cell) != _TEXT and not cell.isdigit() for cell in cells if cell)
            if is_title or has_values:
                break
            return row, units
    # With no other heading, `A` is as likely a name.
    return (units, []) if all(len(unit) == 1 for unit in units) and units[:1] != ["s"] else ([], units)


def _settings(rows: Rows) -> Iterator[tuple[str, list[str]]]:
    """Keys with their values: in one cell, in the cells to the right, or in the cell below."""
    for row, below in zip(rows, [*rows[1:], []], strict=False):
        for column, cell in enumerate(row):
            key, *inline = re.split(r"\s*[:=]\s*", cell, maxsplit=1)
            found = setting_key(key) if _kind(cell) == _TEXT else None
            if not found:
                continue
            values = [value for value in inline if value]
            for other in row[column + 1 :] if not values else []:
                if found == setting_key(other):
                    break
                values += [other] if other else []
            # Values may be tagged with their channels: `CH1:V CH2:A`.
            values = [part for value in values for part in re.split(r"\s*\b[A-Za-z]\w*:\s*", value) if part]
            if found[0] in ("rate", "interval") and not (values and parse_quantity(values[0])):
                values = [_cell(below, column)]
            elif len(values) == 2 and parse_quantity(values[0]) and parse_unit(values[1]):
                values = [values[0] + values[1]]
            yield key, values


def _text_columns(data: Rows, filled: list[int], width: int) -> set[int]:
    """The columns of remarks, and of settings beside the data: a key, then its value and its unit."""
    others = set(range(width)) - set(filled)
    keys = [c for c in others if _kind(_cell(data[0], c)) == _TEXT]
    values = {c + n for c in keys for n in (1, 2) if not _cell(data[-1], c) or setting_key(data[0][c])}
    return {c for c in others if c in values or any(_kind(_cell(row, c)) == _TEXT for row in data)}


def _is_split(stamp: int, headings: list[str], data: Rows) -> bool:
    """Whether the time of day has a decimal comma, in a table of commas."""
    return len(headings) == len(data[0]) - 1 and all(
        re.fullmatch(r".*:\d\d,\d{3,}", ",".join(row[stamp : stamp + 2])) for row in data[:20]
    )


def find_layout(lines: list[str], name: str) -> Layout:
    delimiter = _delimiter(lines, name)
    rows = _split(lines, delimiter)
    start, filled = _first_data_row(rows, name)
    above = [row for row in rows[:start] if any(row)]
    data = [row for row in rows[start:] if any(row)]
    width = max(map(len, rows[start:]))
    text = _text_columns(data, filled, width)
    stamps = [c for c in filled if any(_kind(_cell(row, c)) == _TIME for row in data[:3])]
    split_stamp = bool(stamps and above) and delimiter == "," and _is_split(stamps[0], above[-1], data)
    if split_stamp:
        above[-1].insert(stamps[0] + 1, "fraction")
    numeric = [c for c in range(width) if c not in text and c not in stamps]
    if delimiter == SPACES and above and len(above[-1]) != len(data[0]):
        above = []  # a sentence, not headings
    headings, units = _headings(above, filled)
    if delimiter == "," and any(headings) and 1 < len(headings) <= filled[-1] and not text:
        raise InputError(
            f"{name}: its rows have {filled[-1] + 1} cells but there are {len(headings)} headings. "
            "If the numbers have decimal commas, save it with semicolons or decimal points."
        )
    # A title such as `Sample rate: 10 kHz` need not follow the table's delimiter.
    remarks = _split(lines[:start], "\t" if delimiter == SPACES else delimiter)
    if text:
        remarks += [[cell if c in text else "" for c, cell in enumerate(row)] for row in data[:40]]
    decimal, thousands = number_marks(([_cell(row, c) for row in data] for c in numeric), name)
    return Layout(
        delimiter=delimiter,
        decimal=decimal,
        thousands=thousands,
        first_line=start,
        # Rows further down may be as long as the headings.
        width=max(width, len(headings)),
        numeric=numeric,
        stamp=stamps[0] if stamps else None,
        split_stamp=split_stamp,
        headings=dict(enumerate(headings)),
        units=dict(enumerate(units)),
        settings=list(_settings([row for row in remarks if any(row)])),
    )
