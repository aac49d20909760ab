"""One self-contained HTML file of sections, tables and Plotly figures.

Every string is plain text, in a figure too, unless it is a `Markup`. So a user's names cannot become tags.
"""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import plotly.io
import plotly.offline
from markupsafe import Markup

from edgefault import __version__
from edgefault.errors import InputError
from edgefault.files import check_writable, replacing

Plot = dict[str, Any]
"""Plotly's `data` and `layout`."""

# No button may send a recording to a server.
_CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    "modeBarButtonsToRemove": ["sendChartToCloud", "select2d", "lasso2d"],
}


@dataclass(frozen=True)
class Figure:
    title: str
    plot: Plot
    caption: str = ""
    wide: bool = False
    """Whether it takes both of the page's columns."""


@dataclass(frozen=True)
class Share:
    """A table's cell that is drawn as a bar."""

    value: float
    is_fault: bool = False
    """Whether less is better."""


@dataclass(frozen=True)
class Table:
    title: str
    head: Sequence[str]
    """Empty for a list of names and values."""
    rows: Sequence[Sequence[Any]]
    caption: str = ""
    wide: bool = False


Block = Figure | Table


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    text: str = ""


@dataclass(frozen=True)
class Page:
    title: str
    lines: Sequence[str]
    sections: Sequence[Section]
    badges: Sequence[str] = ()
    tiles: Sequence[tuple[str, str]] = ()
    """The headline figures: each one's name and value."""
    warnings: Sequence[str] = ()


def check_page_path(path: Path) -> None:
    """The suffix keeps a slip of the hand from overwriting a recording or a model."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: this is to be a web page. Give a name that ends in .html.")
    check_writable(path)


def percent(share: float | None, digits: int = 2) -> str:
    """Never rounded to all or none."""
    if share is None:
        return "n/a"
    least = 10.0 ** -(digits + 2)
    if 0 < share < least / 2:
        return f"<{least:.{digits}%}"
    return f">{1 - least:.{digits}%}" if 1 - least / 2 <= share < 1 else f"{share:.{digits}%}"


def write_page(path: Path, page: Page) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"drawn": _drawn, "percent": percent}
    environment.tests |= {"figure": lambda x: isinstance(x, Figure), "share": lambda x: isinstance(x, Share)}
    text = environment.get_template("page.html.j2").render(
        page=page, plotly=Markup(plotly.offline.get_plotlyjs()), version=__version__
    )
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


def _drawn(plot: Plot, name: str) -> Markup:
    options = {"include_plotlyjs": False, "full_html": False, "validate": False}
    return Markup(plotly.io.to_html(_escaped(plot), _CONFIG, div_id=name, **options))


def _escaped(value: Any) -> Any:
    """Plotly reads tags in a figure's strings."""
    if isinstance(value, Markup):
        # Plotly does not know these two entities, and quotes are harmless outside a tag.
        return str(value).replace("&#34;", '"').replace("&#39;", "'")
    if isinstance(value, str):
        return html.escape(value, quote=False).encode(errors="replace").decode()
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list | tuple) or (
        getattr(value, "dtype", None) is not None and value.dtype.kind in "OU"
    ):
        return [_escaped(item) for item in value]
    return value
