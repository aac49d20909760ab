"""One self-contained HTML file: a title, lines of text and Plotly figures."""

import html
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import plotly.io

from edgefault.files import replacing

# No button may send a recording to a server.
_CONFIG = {"displaylogo": False, "showSendToCloud": False, "modeBarButtonsToRemove": ["sendChartToCloud"]}
_STYLE = "body{font:15px system-ui,sans-serif;margin:1.5rem auto;max-width:75rem;padding:0 1rem}"
_STYLE += "h1{font-size:1.3rem}"


def write_page(path: Path, title: str, lines: Sequence[str], figures: Sequence[dict[str, Any]]) -> None:
    """`title` and `lines` are plain text. Plotly reads tags in a figure, so escape users' words there."""
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{html.escape(title)}</title>',
        f"<style>{_STYLE}</style><h1>{html.escape(title)}</h1>",
        *(f"<p>{html.escape(line)}</p>" for line in lines),
        *(
            plotly.io.to_html(figure, _CONFIG, include_plotlyjs=number == 0, full_html=False, validate=False)
            for number, figure in enumerate(figures)
        ),
        "</html>",
    ]
    with replacing(path) as scratch:
        scratch.write_text("\n".join(parts), encoding="utf-8", errors="replace")
