"""A feeder from a table with a row for each line. A row's loads are at its `to` bus."""

import csv
import io
import math
import re
from collections import Counter
from typing import Any

from edgefault.errors import InputError
from edgefault.simulate.feeder.feeder import Feeder, Line

_NEEDED = ("from", "to", "r_ohm", "x_ohm", "load_kw", "kv")
_OPTIONAL = ("name", "load_kvar", "capacitor_kvar", "tie", "r0_ohm", "x0_ohm", "c_nf", "short_circuit_mva")
_WORDS = ("from", "to", "name", "tie")
_TIES = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


def from_table(text: str, name: str) -> Feeder:
    rows, delimiter = _rows(text, name)
    written = [cell for row in rows.values() for column, cell in row.items() if column not in _WORDS]
    point = "," if delimiter != "," and any("," in cell for cell in written) else "."
    buses: dict[str, int] = {}
    at_bus: dict[str, Any] = {column: Counter() for column in ("load_kw", "load_kvar", "capacitor_kvar")}
    source: dict[str, Any] = {}
    lines = []
    for where, row in rows.items():
        if missing := [column for column in _NEEDED[:4] if column not in row]:
            raise InputError(f"{where}: {missing[0]} is empty. Fill it in.")
        tie = _TIES.get(row.get("tie", "no").lower())
        if tie is None:
            raise InputError(f"{where}: tie is {row['tie']}. Give yes or no.")
        numbers = {key: _number(cell, key, point, where) for key, cell in row.items() if key not in _WORDS}
        ends = [buses.setdefault(row[end], len(buses)) for end in ("from", "to")]
        for column, totals in at_bus.items():
            totals[ends[1]] += numbers.get(column, 0.0)
        for column in {"kv", "short_circuit_mva"} & set(numbers):
            if source.setdefault(column, numbers[column]) != numbers[column]:
                raise InputError(f"{where}: a feeder has one {column}, and no transformer. Give it once.")
        title = row.get("name", f"{row['from']}-{row['to']}")
        lines.append(Line.completed(title, ends, tie=tie, c1_nf=numbers.get("c_nf"), **numbers))
    if "kv" not in source:
        raise InputError(f"{name}: kv is empty. Give the line-to-line voltage in the first row.")
    loads: Any = {column: [float(totals[bus]) for bus in buses.values()] for column, totals in at_bus.items()}
    return Feeder(name, buses=list(buses), lines=lines, **loads, **source).checked()


def _rows(text: str, name: str) -> tuple[dict[str, dict[str, str]], str]:
    """The filled cells of each row below the header, by where it stands, and the delimiter."""
    found = re.search(r"(?im)^.*\br_ohm\b.*$", text := io.StringIO(text, None).read())
    start, delimiter = (found.start(), max(",;\t|", key=found[0].count)) if found else (len(text), ",")
    try:
        reader = csv.reader(io.StringIO(text[start:]), delimiter=delimiter, skipinitialspace=True)
        header, *body = [[cell.strip() for cell in row] for row in reader] or [[]]
    except csv.Error as error:
        raise InputError(f"{name}: it is not a table ({error}). Save it as CSV.") from error
    header = [column.lower() for column in header]
    if not any(map(any, body)) or any(header.count(column) != 1 for column in _NEEDED):
        raise InputError(
            f"{name}: a feeder table needs a row for each line, and one column each of {', '.join(_NEEDED)}. "
            f"It may add {', '.join(_OPTIONAL)}."
        )
    if unknown := [column for column in header if column not in ("", *_NEEDED, *_OPTIONAL)]:
        raise InputError(
            f"{name}: the column {unknown[0]} cannot be modelled. Remove it, or name it one of "
            f"{', '.join(_OPTIONAL)}."
        )
    rows = {}
    for number, cells in enumerate(body, text.count("\n", 0, start) + 2):
        if any(cells[len(header) :]):
            raise InputError(f"{name}, row {number}: it has more cells than the header. Use decimal points.")
        if any(cells):
            rows[f"{name}, row {number}"] = {k: v for k, v in zip(header, cells, strict=False) if k and v}
    return rows, delimiter


def _number(cell: str, column: str, point: str, where: str) -> float:
    """Any other separator is refused, since 1,200 may mean either of two numbers."""
    is_number = re.fullmatch(rf"[-+]?(\d+[{point}]?\d*|[{point}]\d+)([eE][-+]?\d+)?", cell)
    value = float(cell.replace(point, ".")) if is_number else math.nan
    if not math.isfinite(value) or (value < 0 and column != "load_kvar"):
        raise InputError(
            f"{where}: {column} is {cell}. Give a number such as 1200{point}5, with no unit or sign."
        )
    return value
