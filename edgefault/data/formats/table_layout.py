"""Where the numbers are in a text export, and what the text round them says.

Nothing here knows a maker. The data is the commonest kind of row; the rows above it and the cells beside
it are headings, units and settings.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from edgefault.data.formats.columns import setting_key
from edgefault.data.units import NUMBER, parse_quantity, parse_unit
from edgefault.errors import InputError

SPACES = " "
CLOCK = r"(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)"
# What instruments and spreadsheets write for a sample that they lack or that is out of range.
MISSING = re.compile(r"(?i)[-+]?(nan|inf|infinity|∞|n/?a|null|none|over|#.*[!?]|#n/a|\*+|-+|1\.#\w+)")
_NUMBER = re.compile(NUMBER)
_STAMP = re.compile(rf"(?:.*[ T])?{CLOCK}(?: ?[AP]M|Z|[-+]\d\d:?\d\d)?")
_BLANK, _VALUE, _TIME, _TEXT = range(4)
Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    decimal: str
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
        f"{name}: {paired[0]!r} is ambiguous: one number with a decimal comma, or two columns. Add a row of headings."
    )


def _marks(cells: list[str], name: str) -> tuple[str, str]:
    """The decimal mark and the thousands mark."""
    grouped = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
    marked = [cell for cell in cells if "." in cell or "," in cell]
    shown = set()
    for cell in marked:
        marks = re.findall("[.,]", cell)
        if not grouped.fullmatch(cell):
            shown.add({".": ",", ",": "."}[marks[0]] if len(marks) > 1 else marks[0])
    if len(shown) == 2:
        raise InputError(f"{name}: it mixes decimal points and decimal commas. Save it with one of them.")
    if not shown and any("," in cell for cell in marked):
        if len(marked) < len(cells) or any("." in cell for cell in marked):
            raise InputError(
                f"{name}: {marked[0]!r} is ambiguous: its mark may be decimal or thousands. "
                "Save the numbers without thousands marks."
            )
        shown = {","}
    decimal, other = (",", ".") if shown == {","} else (".", ",")
    return decimal, other if any(other in cell for cell in marked) else ""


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
        if row == numbered and (row[0] == "" or len(columns) > 2):
            return False
        if _kind(row[0]) == _TEXT:
            return is_full(row)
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
    """Units, perhaps with a blank or a word such as `Sequence` for the first column."""
    like_unit = [not c or bool(parse_unit(c) or re.fullmatch(r"[(\[].*[)\]]", c)) for c in cells]
    return (
        any(cells[1:] or cells)
        and all(like_unit[1:] or like_unit)
        or (
            like_unit[0]
            and bool(cells[0])
            and all(u or c.lower() == "value" for u, c in zip(like_unit, cells, strict=True))
        )
    )


def _headings(above: Rows, columns: list[int]) -> tuple[dict[int, str], dict[int, str]]:
    """The names and the units of the columns, from the last rows above the data."""
    names: list[str] = []
    units: list[str] = []
    for row in reversed(above[-3:]):
        cells = [_cell(row, column).lstrip("#% ") for column in columns]
        key = setting_key(row[0]) if row[0] else None
        if not units and _is_unit_row(cells) and not (key and columns[0] > 0):
            units = [c.strip("()[] ") if parse_unit(c) or c[:1] in "([" else "" for c in cells]
            continue
        is_setting = key is not None and key[0] != "names" and not parse_unit(row[0])
        is_title = (len(columns) > 1 and not any(cells[1:])) or re.search(r"[:=]", cells[0] or row[0])
        has_values = any(_kind(cell) != _TEXT and not cell.isdigit() for cell in cells if cell)
        if not (is_setting or is_title or has_values):
            names = cells
        if not is_setting:
            break
    if not names and units and all(len(unit) == 1 for unit in units) and units[0] != "s":
        names, units = units, []  # a lone `A` or `V` is as likely a name
    return dict(zip(columns, names, strict=False)), dict(zip(columns, units, strict=False))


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


def find_layout(lines: list[str], name: str) -> Layout:
    delimiter = _delimiter(lines, name)
    rows = _split(lines, delimiter)
    start, filled = _first_data_row(rows, name)
    above = [row for row in rows[:start] if any(row)]
    data = [row for row in rows[start:] if any(row)]
    width = max(map(len, data))
    # A column that starts with text holds settings or remarks, and the one after a setting holds its value.
    text = {c for c in range(width) if c not in filled and _kind(_cell(data[0], c)) == _TEXT}
    beside = {c + n for c in text for n in (1, 2) if not _cell(data[-1], c) or setting_key(data[0][c])}
    text |= {
        c for c in range(width) if c not in filled and any(_kind(_cell(row, c)) == _TEXT for row in data)
    }
    stamp = next((c for c in filled if any(_kind(_cell(row, c)) == _TIME for row in data[:3])), None)
    split_stamp = (
        stamp is not None
        and delimiter == ","
        and all(
            re.search(r":\d\d$", row[stamp]) and re.fullmatch(r"\d{3,}", _cell(row, stamp + 1))
            for row in data[:20]
        )
        and bool(above)
        and len(above[-1]) == len(data[0]) - 1
    )
    if split_stamp and stamp is not None:
        above[-1].insert(stamp + 1, "fraction")
    stamps = {c for c in filled if _kind(_cell(data[0], c)) == _TIME}
    numeric = [c for c in range(width) if c not in stamps and (c in filled or c not in text | beside)]
    if delimiter == SPACES and above and len(above[-1]) != len(data[0]):
        above = []  # a sentence, not headings
    headings, units = _headings(above, filled)
    if headings and (
        names := next((row for row in reversed(above) if _cell(row, filled[-1]) == headings[filled[-1]]), [])
    ):
        headings = {c: _cell(names, c) for c in numeric} | headings
    if delimiter == "," and above and 1 < len(above[-1]) <= filled[-1] and headings and not text:
        raise InputError(
            f"{name}: its rows have {filled[-1] + 1} cells but there are {len(above[-1])} headings. "
            "If the numbers have decimal commas, save it with semicolons or decimal points."
        )
    numbers = [cell for row in data for c in numeric if _NUMBER.fullmatch(cell := _cell(row, c))]
    side = [
        [cell if c in text | beside and c not in filled else "" for c, cell in enumerate(row)]
        for row in data[:40]
    ]
    # A title such as `Sample rate: 10 kHz` need not follow the table's delimiter.
    header = _split(lines[:start], "\t" if delimiter == SPACES else delimiter)
    return Layout(
        delimiter,
        *_marks(numbers, name),
        start,
        width,
        numeric,
        stamp,
        split_stamp,
        headings,
        units,
        list(_settings([row for row in header if any(row)] + (side if text else []))),
    )
