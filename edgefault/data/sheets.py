"""labels.csv and intervals.csv, as people and spreadsheets save them."""

import csv
import io
import os
import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path

from edgefault.data.partners import folded, in_any_case
from edgefault.data.text import decode
from edgefault.data.units import MAYBE_THOUSANDS, parse_quantity
from edgefault.errors import InputError

LABELS, INTERVALS = "labels.csv", "intervals.csv"
_HEADINGS = {
    **dict.fromkeys(["filename", "file_name", "path", "recording"], "file"),
    **dict.fromkeys(["class", "labels"], "label"),
    **dict.fromkeys(["rate", "sample_rate", "sample_rate_hz", "sampling_rate", "fs"], "rate_hz"),
    **{"mains": "mains_hz", "arc_start": "arc_start_s", "start": "start_s", "end": "end_s"},
}
_EMPTY = ("", "nan", "na", "n/a", "#n/a", "null", "-")
_NUMERIC = ("rate_hz", "mains_hz", "amps_per_count", "volts_per_count", "arc_start_s", "start_s", "end_s")
# How many folders above a recording its labels.csv may be.
_LEVELS = 4


@dataclass(frozen=True)
class Row:
    where: str  # the sheet and line, for messages
    cells: dict[str, str]
    decimal_marks: frozenset[str]  # those that other numbers in the sheet show to be decimal
    fault: str = ""

    def text(self, column: str) -> str:
        if self.fault:
            raise InputError(f"{self.where}: {self.fault}")
        return self.cells.get(column, "")

    def word(self, column: str) -> str:
        return " ".join(folded(self.text(column)).split()).rstrip(".")

    def _refuse(self, column: str, cause: str) -> InputError:
        return InputError(f"{self.where}: {column} {self.text(column)!r} {cause}")

    def number(self, column: str) -> float | None:
        text = self.text(column)
        if text.lower() in _EMPTY:
            return None
        quantity = parse_quantity(text)
        if quantity is None or abs(quantity[0]) == float("inf"):
            raise self._refuse(column, "is not a number. Correct it, or leave it empty.")
        if mark := MAYBE_THOUSANDS.fullmatch(text):
            other_is_decimal = bool(self.decimal_marks - {mark[1]}) and mark[1] not in self.decimal_marks
            if other_is_decimal or column == "rate_hz":
                raise self._refuse(column, f"is ambiguous: {mark[1]!r} may mark thousands. Write it without.")
        return quantity[0]

    def nonzero(self, column: str) -> float | None:
        if self.number(column) == 0:
            raise self._refuse(column, "is zero. If a spreadsheet rounded it, save it with all its digits.")
        return self.number(column)

    def positive(self, column: str) -> float | None:
        value = self.nonzero(column)
        if value is not None and value < 0:
            raise self._refuse(column, "is below zero. Correct it.")
        return value

    def rate_hz(self) -> float | None:
        return self.positive("rate_hz")

    def time(self) -> datetime | None:
        text = self.text("time")
        if text.lower() in _EMPTY:
            return None
        remedy = "Write it as 2024-03-31T14:05:00."
        date = re.fullmatch(
            r"(\d{1,4})([./-])(\d\d?)\2(\d{1,4})(?:[ T,]+(\d\d?)(:\S+)( [AP]M)?)?", text, re.I
        )
        if date is None:
            raise self._refuse("time", f"is not a date and time. {remedy}")
        first, second, third, hour = int(date[1]), int(date[3]), int(date[4]), int(date[5] or 0)
        year, month, day = first, second, third
        if len(date[1]) < 4:
            if len(date[4]) < 4 or (date[2] != "." and first != second and max(first, second) <= 12):
                raise self._refuse("time", f"is ambiguous: day and month could be either way round. {remedy}")
            year, month, day = (third, first, second) if second > 12 else (third, second, first)
        if date[7]:
            hour = hour % 12 + 12 * (date[7].upper() == " PM")
        try:
            return datetime.fromisoformat(f"{year:04}-{month:02}-{day:02}T{hour:02}{date[6] or ''}")
        except ValueError:
            raise self._refuse("time", f"is not a date and time. {remedy}") from None


@dataclass(frozen=True)
class Sheet:
    path: Path
    rows: tuple[Row, ...]

    def file_of(self, row: Row) -> Path:
        """The file that a row names, in any letter case and with either slash."""
        name = Path(row.cells["file"].replace("\\", "/"))
        path = self.path.parent
        for part in name.parts:
            path = in_any_case(path, part) or path / part
        return path

    @cached_property
    def _by_name(self) -> dict[str, list[Row]]:
        by_name: dict[str, list[Row]] = {}
        for row in self.rows:
            by_name.setdefault(folded(Path(row.cells["file"].replace("\\", "/")).stem), []).append(row)
        return by_name

    def rows_for(self, path: Path) -> list[Row]:
        return [
            row
            for row in self._by_name.get(folded(path.stem), [])
            if identity(self.file_of(row)) == identity(path)
        ]

    def row_for(self, path: Path) -> Row | None:
        rows = self.rows_for(path)
        for other in rows[1:]:
            if other.cells != rows[0].cells:
                raise InputError(
                    f"{other.where}: {path.name} is listed twice, differently. "
                    f"Keep one row, and put labels that change with time in {INTERVALS}."
                )
        return rows[0] if rows else None


def identity(path: Path) -> str:
    """Equal for two spellings of one recording, and for both halves of a COMTRADE pair."""
    if path.suffix.lower() in (".cfg", ".dat"):
        path = path.with_suffix(".cfg")
    return os.path.normcase(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own folder's labels)


def _heading(cell: str) -> str:
    name = re.sub(r"\W+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cell).lower()).strip("_")
    return _HEADINGS.get(name, name)


def _cell(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking text for a formula."""
    return re.sub(r"^'(?=[-=+@])", "", text.strip())


def _parse(path: Path, text: str) -> Sheet:
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [_cell(cell) for cell in cells]) for cells in reader]
        except csv.Error:
            continue
        for position, (_, cells) in enumerate(lines[:100]):
            headings = [_heading(cell) for cell in cells]
            if "file" in headings and {"label", "group", "channels", *_NUMERIC} & set(headings):
                return Sheet(path, _rows(path, cells, lines[position + 1 :]))
    raise InputError(f"{path}: no row has the headings `file` and `label`. Add them above the first row.")


def _rows(path: Path, header: list[str], lines: list[tuple[int, list[str]]]) -> tuple[Row, ...]:
    headings = [_heading(cell) for cell in header]
    # `path` beside `file` is a column of its own.
    spelt = [cell.lower() for cell in header]
    headings = [
        own if name != own and name in spelt else name for name, own in zip(headings, spelt, strict=True)
    ]
    if twice := [name for name in headings if name and headings.count(name) > 1]:
        raise InputError(f"{path}: two columns are headed {twice[0]}. Keep one.")
    lines = [
        (n, cells)
        for n, cells in lines
        if any(cells) and cells != header and not cells[0].startswith(("# ", "```"))
    ]
    tables = [{name: cell for name, cell in zip(headings, cells, strict=False) if name} for _, cells in lines]
    numbers = [table.get(column, "") for table in tables for column in _NUMERIC]
    marks = frozenset(
        mark
        for text in numbers
        if not MAYBE_THOUSANDS.fullmatch(text)
        for mark in re.findall("[.,]", text)[-1:]
    )
    rows = []
    for (line, cells), table in zip(lines, tables, strict=True):
        where = f"{path}, line {line}"
        if not table.get("file"):
            if table.get("label"):
                raise InputError(
                    f"{where}: it has a label but names no file. Add the file, or remove the row."
                )
            continue
        fault = ""
        if any(cells[len(headings) :]):
            fault = "it has more cells than there are headings. Put quotes round a cell that holds a comma."
        elif any("\n" in table.get(column, "") for column in ("file", "label", "group")):
            fault = "a quotation mark is not closed. Close or remove it."
        rows.append(Row(where, table, marks, fault))
    return tuple(rows)


@lru_cache(maxsize=32)
def _read_version(path: Path, _version: object) -> Sheet:
    return _parse(path, decode(path.read_bytes(), str(path))[0].rstrip("\x1a"))


def read_sheet(path: Path) -> Sheet:
    """Parsed once, though it is asked for with every file that it lists."""
    status = path.stat()
    # A small sheet can be rewritten within one tick of the file system's clock.
    content = path.read_bytes() if status.st_size < 1 << 16 else None
    return _read_version(path, (content, status.st_ino, status.st_size, status.st_mtime_ns))


def sheet_listing(path: Path, name: str) -> Sheet | None:
    """The nearest labels.csv or intervals.csv, beside the file or above it, that lists it."""
    for folder in list(Path(identity(path)).parents)[:_LEVELS]:
        if found := in_any_case(folder, name):
            try:
                sheet = read_sheet(found)
            except InputError:
                # A sheet of some other kind is no reason to refuse a file that it does not mention.
                if path.name.lower().encode() in found.read_bytes().lower().replace(b"\0", b""):
                    raise
                continue
            if sheet.rows_for(path):
                return sheet
    return None


def row_for(path: Path) -> Row | None:
    sheet = sheet_listing(path, LABELS) if path.name else None
    return sheet.row_for(path) if sheet else None
