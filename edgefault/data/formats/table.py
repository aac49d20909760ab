"""Text exports of oscilloscopes, data loggers and spreadsheets."""

import re
import warnings
from bisect import bisect
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from edgefault.data.channel import Channel
from edgefault.data.formats.columns import Columns, headed_channels
from edgefault.data.formats.table_layout import CLOCK, MISSING, SPACES, Layout, find_layout, number_marks
from edgefault.data.limits import check_size
from edgefault.data.text import decode
from edgefault.data.units import parse_quantity, split_heading
from edgefault.errors import InputError

_HEAD_BYTES, _HEAD_LINES = 1 << 18, 200
# Keysight and others write 9.9e37 for a sample that is off the screen.
_OFF_SCALE = 9e37


def read_table(path: Path) -> Columns:
    name = str(path)
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    is_whole = len(head) < _HEAD_BYTES
    # Cut at a line end, so that no character is cut in two; UTF-16 has two bytes for it.
    end = len(head) if is_whole else max(head.rfind(b"\n"), head.rfind(b"\r")) // 2 * 2 or len(head)
    text, encoding = decode(head[:end], name)
    lines = re.split(r"\r\n|\r|\n", text.rstrip("\x1a\0"))[: None if is_whole else -1]
    later = lines[_HEAD_LINES:]
    lines = [normalize("NFKC", line) for line in lines[:_HEAD_LINES] + later[:: len(later) // 40 + 1]]
    check_size(name, channels=max((len(re.findall(r"[,;\t]|\d ", line)) // 2 for line in lines), default=0))
    if not lines:
        raise InputError(
            f"{name}: its first line is too long for a table. Put each sample in a row of its own."
        )
    layout = find_layout(lines, name)
    table = _Table(path, "utf-8-sig" if encoding in ("ascii", "utf_8") else encoding, layout)
    frame = table.plain_numbers()
    if frame is None:
        frame = table.cell_by_cell()
    columns = Columns(name, [], notes=table.notes)
    numeric = [c for c in layout.numeric if table.is_named(c) or not np.isnan(frame[c].to_numpy()).all()]
    if len(numeric) > max(len(frame), 100):
        raise InputError(f"{name}: its samples run along the rows. Put each sample in a row of its own.")
    if layout.split_stamp and layout.stamp is not None:
        numeric.remove(layout.stamp + 1)
    headings = [layout.headings.get(column, "") for column in numeric]
    channels = headed_channels(headings, [_on_scale(frame[column].to_numpy()) for column in numeric])
    columns.channels = [
        replace(channel, unit=table.cell_units.get(column) or layout.units.get(column) or channel.unit)
        for column, channel in zip(numeric, channels, strict=True)
    ]
    if layout.stamp is not None:
        seconds, columns.start_time = _seconds(frame[layout.stamp].str.strip())
        columns.channels.insert(bisect(numeric, layout.stamp), Channel("time", seconds, "s"))
    for key, values in layout.settings:
        columns.note_setting(key, values)
    return columns


def _on_scale(values: np.ndarray) -> np.ndarray:
    if max(np.fmax.reduce(values), -np.fmin.reduce(values)) > _OFF_SCALE:
        return np.where(abs(values) > _OFF_SCALE, np.nan, values)
    return values


def _seconds(stamps: pd.Series) -> tuple[np.ndarray, datetime | None]:
    """Times of day as seconds from the first, and the first itself if its date is beyond doubt."""
    if re.match(r"\d{4}-\d\d-\d\d[ T]", stamps.iloc[0]):
        iso = stamps.str.replace(",", ".") if "," in stamps.iloc[0] else stamps
        times = pd.to_datetime(iso, format="ISO8601", errors="coerce")
        return (times - times.iloc[0]).dt.total_seconds().to_numpy(), times.iloc[0]
    clock = stamps.str.replace(",", ".").str.extract(CLOCK).astype(float).to_numpy() @ [3600, 60, 1]
    # Midnight, and one o'clock on a twelve-hour clock, set the hours back.
    return np.unwrap(clock - clock[0], period=12 * 3600), None


class _Table:
    def __init__(self, path: Path, encoding: str, layout: Layout) -> None:
        self.path, self.encoding, self.layout = path, encoding, layout
        self.used = [*layout.numeric, *([] if layout.stamp is None else [layout.stamp])]
        self.notes: list[str] = []
        self.cell_units: dict[int, str] = {}

    def is_named(self, column: int) -> bool:
        """An empty column is kept if its heading names a current or voltage: then its samples are missing."""
        return bool(
            re.search(r"(?i)^(ch|[iuv].?$)|curr", split_heading(self.layout.headings.get(column, ""))[0])
        )

    def _parse(self, **options: Any) -> pd.DataFrame:
        layout = self.layout
        with self.path.open(encoding=self.encoding, errors="replace") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            for _ in range(layout.first_line):
                file.readline()
            separator = r"\s+" if layout.delimiter == SPACES else layout.delimiter
            try:
                return pd.read_csv(
                    file, sep=separator, names=range(layout.width), skipinitialspace=True, **options
                )
            except pd.errors.ParserError as error:
                found = re.search(r"line (\d+), saw (\d+)", str(error))
                if not found:
                    raise
                raise InputError(
                    f"{self.path}, line {layout.first_line + int(found[1])}: it has {found[2]} cells "
                    f"where the rows before have {layout.width}. Correct or remove the line."
                ) from None

    def _floats(self, missing: list[str]) -> pd.DataFrame | None:
        layout = self.layout
        types = {c: np.float64 if c in layout.numeric else object for c in range(layout.width)}
        try:
            return self._parse(
                dtype=types, decimal=layout.decimal or ".", keep_default_na=False, na_values=missing
            )
        except InputError:
            raise
        except ValueError:
            return None

    def plain_numbers(self) -> pd.DataFrame | None:
        """The fast way, for a table whose columns of numbers hold nothing else but missing samples."""
        layout = self.layout
        if layout.thousands or layout.split_stamp:
            return None
        frame = self._floats([""])
        if frame is None:
            frame = self._floats(["", "nan", "NaN", "NAN", "∞", "-∞"])
            # Read like this, a row of missing samples cannot be told from an empty row.
            return None if frame is None or frame[self.used].isna().all(axis=1).any() else frame
        if layout.width == 1 or not any(frame[c].hasnans and frame[c].notna().any() for c in self.used):
            return frame
        return self._without_empty_rows(frame, frame[self.used].isna())

    def _without_empty_rows(self, frame: pd.DataFrame, blank: pd.DataFrame) -> pd.DataFrame:
        """Also without a few rows at either end that have a time but no values, as off a screen's edge."""
        kept = ~blank.all(axis=1)
        frame, blank = frame.loc[kept].copy(), blank[kept]
        has_values = ~blank.iloc[:, 1:].all(axis=1)
        trimmed = frame.loc[has_values.idxmax() : has_values[::-1].idxmax()]
        if not 0 < len(frame) - len(trimmed) <= 0.02 * len(frame) or self.layout.stamp is not None:
            return frame
        self.notes.append(f"{len(frame) - len(trimmed)} rows at its ends have no values and are left out")
        return trimmed.copy()

    def cell_by_cell(self) -> pd.DataFrame:
        """For empty rows, remarks, a footer, thousands marks and units in the cells."""
        layout = self.layout
        cells = self._parse(dtype=object, na_filter=False, skip_blank_lines=False).fillna("")
        frame = pd.DataFrame({c: cells[c].str.strip(" \t\x1a\0\u00a0") for c in self.used})
        blank = frame == "" if len(self.used) > 1 else pd.DataFrame(self._truly_blank(len(frame)))
        blank.loc[cells[0].str.match(r"\s*(#\s|#$|%|//)")] = True
        # A footer, such as a total or `End of data`, is rows at the end that do not start with a number.
        lead = frame[next(c for c in sorted(self.used) if (frame[c] != "").any())]
        numbered = (
            row for row, cell in lead[::-1].items() if re.match(r"[-+.]?\d", cell) or MISSING.fullmatch(cell)
        )
        blank.loc[next(numbered, len(frame)) + 1 :] = True
        frame = self._without_empty_rows(frame, blank)
        if not layout.decimal:
            decimal, thousands = number_marks((frame[c].unique() for c in layout.numeric), str(self.path))
            self.layout = replace(layout, decimal=decimal or ".", thousands=thousands)
        numbers = {column: self._numbers(frame[column], column) for column in layout.numeric}
        is_text = pd.DataFrame({column: text for column, (_, text) in numbers.items()})
        is_sample = ~is_text.any(axis=1)
        if not is_sample.all():
            row = is_sample.idxmin()
            cell = frame.loc[row, is_text.loc[row].idxmax()]
            raise InputError(
                f"{self.path}, line {layout.first_line + row + 1}: {cell[:40]!r} "
                "is not a number. Correct or remove the line, and keep one capture in a file."
            )
        if layout.split_stamp and layout.stamp is not None:
            frame[layout.stamp] += "." + frame[layout.stamp + 1]
        for column, (values, _) in numbers.items():
            frame[column] = values
        return frame

    def _truly_blank(self, count: int) -> np.ndarray:
        """In a table of one column, `""` is a missing sample and an empty line is nothing."""
        with self.path.open(encoding=self.encoding, errors="replace") as file:
            blank = np.array([not line.strip(" \t\n\x1a\0,;") for line in file][self.layout.first_line :])
        return np.resize(blank, count)

    def _numbers(self, cells: pd.Series, column: int) -> tuple[pd.Series, pd.Series]:
        """A column's values, and which of its cells are not numbers."""
        layout = self.layout
        other = "," if layout.decimal == "." else "."
        plain = (
            cells.str.replace(rf"(?<=\d)\{other}(?=\d{{3}}(\D|$))", "", regex=True)
            if layout.thousands
            else cells
        )
        foreign = plain.str.contains(other, regex=False)
        plain = plain.str.replace(",", ".", regex=False) if layout.decimal == "," else plain
        values = pd.to_numeric(plain.mask(foreign), errors="coerce").astype(np.float64)
        odd = plain[values.isna() & (plain != "")]
        quantities = {text: parse_quantity(text) for text in odd.unique()}
        if units := {quantity[1].base for quantity in quantities.values() if quantity and quantity[1]}:
            # Cells with units stand only among their like: a lone `5 mA` among bare numbers is a slip.
            if len(units) == 1 and not values.fillna(0).any():
                self.cell_units[column] = units.pop()
            else:
                quantities = {text: q if q and not q[1] else None for text, q in quantities.items()}
        parsed = (
            odd.map(lambda text: (quantities[text] or [np.nan])[0])
            .astype(np.float64)
            .mask(foreign[odd.index])
        )
        values.loc[odd.index] = parsed
        is_text = parsed.isna() & ~odd.map(lambda text: bool(MISSING.fullmatch(text))).astype(bool)
        return values, is_text.reindex(cells.index, fill_value=False)
