"""The plots that every task uses, in one style."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, product
from typing import Any

import numpy as np
from markupsafe import Markup

from edgefault.report.page import Plot

BLUE, RED, GREEN, AMBER, GREY, INK = "#1f6fc0", "#d4501e", "#179a78", "#dd9a12", "#8a96a3", "#1c2733"
COLOURS = (BLUE, RED, GREEN, AMBER, "#8e5bc4", "#55b9e6", "#d667a8", "#7a5230", "#9bb52c", "#39465a")
BLUES = [[0, "#f7fafd"], [0.5, "#86b4e2"], [1, "#124a86"]]
Trace = dict[str, Any]

_GAP_PX, _MOST_POINTS = 26, 4000


def axis(title: str = "", **more: Any) -> dict[str, Any]:
    style = {"gridcolor": "#edf0f4", "zerolinecolor": "#d5dbe2", "automargin": True, "ticklabelstandoff": 4}
    return {"title": {"text": title, "standoff": 8}, **style, **more}


def plot(traces: Sequence[Trace], height_px: int = 360, **layout: Any) -> Plot:
    style = {
        "height": height_px,
        "margin": {"t": 10, "b": 10, "l": 10, "r": 10},
        "font": {"family": "Helvetica Neue, Arial, sans-serif", "size": 12, "color": INK},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "itemsizing": "constant"},
        "hoverlabel": {"namelength": -1},
    }
    return {"data": list(traces), "layout": style | layout}


def line(
    x: np.ndarray, y: np.ndarray, name: str, colour: str = BLUE, width: float = 1.2, **more: Any
) -> Trace:
    """A long one keeps the extremes of each stretch: dropping points would hide the spikes."""
    if len(y) > 5 * _MOST_POINTS:
        starts = np.linspace(0, len(y), _MOST_POINTS, endpoint=False).astype(int)
        x = np.repeat(x[starts], 2)
        y = np.column_stack([np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)]).ravel()
    return {
        "type": "scatter",
        "mode": "lines",
        "x": np.round(x, 7),
        "y": np.asarray(y, np.float32),
        "name": name,
        "line": {"color": colour, "width": width},
        "showlegend": False,
        **more,
    }


@dataclass(frozen=True)
class Panel:
    title: str
    traces: Sequence[Trace]
    height_px: int = 130
    y_axis: Mapping[str, Any] | None = None


def stacked(
    panels: Sequence[Panel], x_title: str, marks: Mapping[str, float] | None = None, **more: Any
) -> Plot:
    """Panels on one time axis. `marks` are named moments, each drawn as a line through them all."""
    total_px = sum(panel.height_px + _GAP_PX for panel in panels)
    layout: dict[str, Any] = {
        "xaxis": axis(x_title, anchor=f"y{len(panels)}" if panels[1:] else "y", zeroline=False),
        "legend": {
            "orientation": "h",
            "x": 1,
            "xanchor": "right",
            "y": 1,
            "yanchor": "top",
            "bgcolor": "#fff0",
        },
        "margin": {"t": 18, "b": 44, "l": 48, "r": 10},
        "annotations": [],
        "shapes": list(more.pop("shapes", [])),
    }
    traces, top = [], 1.0
    for number, panel in enumerate(panels, 1):
        top -= _GAP_PX / total_px
        bottom = max(top - panel.height_px / total_px, 0)
        suffix = str(number) if number > 1 else ""
        layout[f"yaxis{suffix}"] = axis(domain=[bottom, top], **(panel.y_axis or {}))
        layout["annotations"].append(_label(panel.title, 0, top, "paper"))
        traces += [{**trace, "yaxis": f"y{suffix}"} for trace in panel.traces]
        top = bottom
    for name, x in (marks or {}).items():
        dashes = {"color": INK, "width": 1, "dash": "dot"}
        layout["shapes"].append(
            {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": dashes}
        )
        layout["annotations"].append(_label(name, x, 1, "x") | {"xanchor": "center"})
    return plot(traces, total_px + 58, **layout | more)


def _label(text: str, x: float, y: float, x_reference: str) -> dict[str, Any]:
    place = {"x": x, "y": y, "xref": x_reference, "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
    return {"text": text, "showarrow": False, **place}


def three_phase(x: np.ndarray, values: np.ndarray, units: Sequence[str], height_px: int = 100) -> list[Panel]:
    """`values` has three columns of voltages and three of currents."""
    panels = []
    for first, name, unit in zip((0, 3), ("Voltages", "Currents"), units, strict=True):
        traces = [
            line(x, values[:, first + n], phase, COLOURS[n], legendgroup=phase, showlegend=not first)
            for n, phase in enumerate("ABC")
        ]
        panels.append(Panel(f"{name} ({unit})", traces, height_px))
    return panels


def rms_change(x: np.ndarray, currents: np.ndarray, cycle: int, unit: str, height_px: int = 80) -> Panel:
    """Each phase's RMS over the last `cycle` samples, less its first. It shows what a load current hides."""
    sums = np.cumsum(np.square(np.nan_to_num(currents), dtype=float), axis=0)
    rms = np.sqrt((sums[cycle:] - sums[:-cycle]) / cycle)
    traces = [
        line(x[cycle:], change, phase, colour, legendgroup=phase)
        for change, phase, colour in zip((rms - rms[:1]).T, "ABC", COLOURS, strict=False)
    ]
    return Panel(f"Change in RMS current ({unit})", traces, height_px)


def confusion(counts: np.ndarray, classes: Sequence[str]) -> Plot:
    """Coloured by the share of each true class."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ticks = {
        "tickvals": list(range(len(classes))),
        "ticktext": list(classes),
        "showgrid": False,
        "zeroline": False,
    }
    trace = {
        "type": "heatmap",
        "z": shares.round(4).tolist(),
        "text": [[f"{count:,}" for count in row] for row in counts.tolist()],
        "texttemplate": "%{text}",
        "textfont": {"size": 13 if len(classes) < 9 else 9},
        "hovertemplate": Markup("%{text}: %{z:.2%} of the true class<extra></extra>"),
        "colorscale": BLUES,
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    across = dict(ticks)
    if len(classes) <= 6:
        broken = [textwrap.wrap(name, 60 // len(classes) - 1, break_long_words=False) for name in classes]
        across["ticktext"] = [Markup("<br>").join(lines) for lines in broken]
    height_px = min(180 + 26 * len(classes), 640)
    return plot(
        [trace], height_px, xaxis=axis("Answer", **across), yaxis=axis("Truth", autorange="reversed", **ticks)
    )


def curves(named: Mapping[str, Mapping[float, float]], x_title: str, y_title: str) -> Plot:
    """Shares against a few levels."""
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": name,
            "x": list(points),
            "y": list(points.values()),
            "line": {"color": colour, "width": 2},
            "marker": {"symbol": symbol, "size": 8},
            "cliponaxis": False,
        }
        for (name, points), colour, symbol in zip(
            named.items(), cycle(COLOURS), cycle(["circle", "square", "diamond", "triangle-up", "x"])
        )
    ]
    levels = sorted({level for points in named.values() for level in points})
    lowest = min(share for points in named.values() for share in points.values())
    y_axis = axis(y_title, tickformat=".0%", hoverformat=".1%", range=[min(lowest - 0.02, 0.9), 1.005])
    return plot(
        traces, 320, xaxis=axis(x_title, tickvals=levels, zeroline=False), yaxis=y_axis, showlegend=True
    )


def clusters(spots: np.ndarray, names: np.ndarray, order: Sequence[str], wrong: np.ndarray) -> Plot:
    """Points in a plane that has no units, coloured by name, with a ring round the `wrong` ones."""
    styles = cycle(product(["circle", "diamond", "square", "cross"], COLOURS))
    markers = {
        name: {"symbol": s, "color": c, "size": 6, "opacity": 0.75}
        for name, (s, c) in zip(order, styles, strict=False)
    }
    groups = [(name, names == name, marker) for name, marker in markers.items()]
    groups.append(("answered wrongly", wrong, {"symbol": "circle-open", "color": INK, "size": 11}))
    traces = [
        dots(spots[rows, 0], spots[rows, 1], name, marker, hoverinfo="name")
        for name, rows, marker in groups
        if rows.any()
    ]
    below = {
        "orientation": "h",
        "x": 0,
        "y": 0,
        "yanchor": "top",
        "itemsizing": "constant",
        "font": {"size": 11},
    }
    columns = max(480 // (45 + 6 * max(len(trace["name"]) for trace in traces)), 1)
    height_px = 400 + 19 * min(-(-len(traces) // columns), 20)  # the legend must not squeeze the points
    return plot(
        traces, height_px, xaxis={"visible": False}, yaxis={"visible": False}, showlegend=True, legend=below
    )


def dots(x: Any, y: Any, name: str, marker: dict[str, Any], **more: Any) -> Trace:
    x, y = (np.asarray(values, np.float32) for values in (x, y))
    return {"type": "scatter", "mode": "markers", "x": x, "y": y, "name": name, "marker": marker, **more}


def bars(
    names: Sequence[str], values: Sequence[float], texts: Sequence[str], colours: Sequence[str], x_title: str
) -> Plot:
    """The first is at the top."""
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": list(values),
        "y": list(range(len(names))),
        "text": list(texts),
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {"color": list(colours)},
        "hoverinfo": "skip",
    }
    return plot(
        [trace],
        60 + 34 * len(names),
        xaxis=axis(x_title, range=[0, 1.15 * max(values) or 1]),
        yaxis=axis(
            autorange="reversed",
            tickvals=trace["y"],
            ticktext=list(names),
            showgrid=False,
            zeroline=False,
        ),
    )


def histogram(
    named: Mapping[str, tuple[np.ndarray, str]], x_title: str, y_title: str, height_px: int
) -> Plot:
    """Each name has its whole numbers, from zero, and its colour."""
    traces = [
        {"type": "bar", "name": name, "y": np.bincount(counts) / len(counts), "marker": {"color": colour}}
        for name, (counts, colour) in named.items()
    ]
    y_axis = axis(y_title, tickformat=".0%", hoverformat=".1%")
    return plot(traces, height_px, xaxis=axis(x_title, zeroline=False), yaxis=y_axis, showlegend=True)


def heatmap(x: np.ndarray, names: Sequence[str], rows: np.ndarray, **colouring: Any) -> Trace:
    """A named strip for each row."""
    values = {"x": x.round(3), "y": list(names), "z": rows.astype(float).round(3).tolist()}
    hover = Markup("%{y}: %{z}<extra></extra>")
    return {"type": "heatmap", "showscale": False, "ygap": 1, "hovertemplate": hover, **values, **colouring}
