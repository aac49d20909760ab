"""A feeder's one-line diagram, laid out from its topology alone."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from edgefault.report.figures import INK, Trace, plot
from edgefault.report.page import Plot
from edgefault.simulate.feeder.feeder import Feeder, Line

_SLANT = 0.25  # of a lateral's first section, so that two from one bus stay apart
_ROW_PX = 74
_MOST_LABELLED = 26  # buses in a row; beyond that, names show on hovering


@dataclass(frozen=True)
class Style:
    legend: str
    colour: str
    width: float = 5


@dataclass(frozen=True)
class Drawn:
    style: Style
    label: str = ""
    detail: str = ""


def bus_places(feeder: Feeder) -> np.ndarray:
    """Each bus's x and y. The longest path is the trunk, and no two lines cross but for the ties."""
    children: dict[int, list[int]] = defaultdict(list)
    for line in feeder.lines:
        if not line.tie:
            children[line.start].append(line.end)
    places = np.zeros((len(feeder.buses), 2))
    places[:, 0] = [len(feeder.path_to(bus)) for bus in range(len(places))]
    reach = places[:, 0].copy()
    for bus in np.argsort(-places[:, 0]).tolist():
        reach[bus] = max([reach[bus], *reach[children[bus]]])
    # For the rows above the trunk and those below, how far left each is taken.
    taken: dict[int, dict[int, float]] = {1: {}, -1: {}}

    def lay(bus: int, side: int, row: int) -> None:
        """A path to its end; then its laterals, the furthest first, each in the nearest row that is clear."""
        laterals = []
        while True:
            places[bus, 1] = side * row
            if not children[bus]:
                break
            bus, *others = sorted(children[bus], key=lambda child: -reach[child])
            laterals += others
        for first in reversed(laterals):
            clear = {
                way: 1 + max([row, *(r for r, left in taken[way].items() if left <= reach[first])])
                for way in ([side] if side else [-1, 1])
            }
            way = min(clear, key=clear.__getitem__)
            taken[way] |= dict.fromkeys(range(row + 1, clear[way] + 1), places[first, 0] - 1)
            lay(first, way, clear[way])

    lay(0, 0, 0)
    return places


def one_line(
    feeder: Feeder, meters: Collection[int], styles: Sequence[Style], sections: Mapping[str, Drawn]
) -> Plot:
    """`styles` gives the legend its order. Every section needs an entry."""
    places = bus_places(feeder)
    is_roomy = places[:, 0].max() < _MOST_LABELLED
    routes = {line.name: _route(places, line) for line in feeder.lines}
    traces = [
        _lines(style, [routes[line.name] for line in lines], is_tie)
        for is_tie in (True, False)
        for style in styles
        if (lines := [x for x in feeder.lines if x.tie == is_tie and sections[x.name].style == style])
    ]
    used = [style for style in styles if any(drawn.style == style for drawn in sections.values())]
    traces += [_key(style.legend, line={"color": style.colour, "width": style.width}) for style in used]
    if any(line.tie for line in feeder.lines):
        traces.append(_key("tie", line={"color": INK, "width": 2, "dash": "dot"}))

    spots = np.array([_label_place(route) for route in routes.values()])
    drawn = [sections[name] for name in routes]
    is_sparse = sum(bool(each.label) for each in drawn) < 10
    traces.append(
        _marks(spots, {"size": 16, "opacity": 0}, "top center")
        | {
            "text": [each.label if is_roomy or is_sparse else "" for each in drawn],
            "textfont": {"size": 14 if is_sparse else 11},
            "hovertext": [Markup("Section {}<br>{}").format(n, sections[n].detail) for n in routes],
        }
    )
    # A short name steps aside for a lateral that leaves downwards. A long one would meet its neighbour.
    forks = [
        line.start
        for line in feeder.lines
        if not line.tie and places[line.end, 1] < places[line.start, 1] and len(feeder.buses[line.start]) < 4
    ]
    name_places = np.where(np.isin(np.arange(len(places)), forks), "bottom left", "bottom center")
    is_metered = np.isin(np.arange(len(places)), list(meters))
    for name, rows, marker in (
        ("bus", ~is_metered, {"size": 8 if is_roomy else 4, "color": INK}),
        (
            "meter",
            is_metered,
            {"size": 13, "symbol": "square", "color": "#fff", "line": {"color": INK, "width": 2.5}},
        ),
    ):
        buses = [feeder.buses[bus] for bus in np.flatnonzero(rows)]
        traces.append(
            _marks(places[rows], marker, name_places[rows].tolist())
            | {
                "name": name,
                "showlegend": True,
                "text": [_short(bus) if is_roomy or name == "meter" else "" for bus in buses],
                "textfont": {"size": 11, "color": "#6b7785"},
                "hovertext": [f"Bus {bus}" for bus in buses],
            }
        )
    heights = np.concatenate(list(routes.values()))[:, 1]
    low, high = heights.min() - 0.4, heights.max() + 0.5
    figure = plot(
        traces,
        round(min(60 + _ROW_PX * (high - low), 1400)),
        xaxis={"visible": False, "range": [-0.6, places[:, 0].max() + 0.6]},
        yaxis={"visible": False, "range": [low, high]},
        hovermode="closest",
    )
    figure["layout"]["legend"]["itemsizing"] = "trace"
    return figure


def _short(name: str) -> str:
    return name if len(name) <= 9 else f"{name[:4]}…{name[-4:]}"


def _route(places: np.ndarray, line: Line) -> np.ndarray:
    start, end = places[line.start], places[line.end]
    if line.tie:
        along = np.linspace(0, 1, 21)[:, None]
        rise = 0.8 * (np.sign(start[1]) or 1) if start[1] == end[1] else 0
        # Between rows it leaves and arrives upright, clear of the lines that it joins.
        middle = (start + end) / 2
        aside = 0.67 * (not rise and not (middle % 1).any())  # through a bus, it would seem to join it
        first, second = np.array([[start[0] + aside, end[0] + aside], [middle[1] + rise] * 2]).T
        weights = [(1 - along) ** 3, 3 * along * (1 - along) ** 2, 3 * along**2 * (1 - along), along**3]
        return np.hstack(weights) @ np.array([start, first, second, end])
    return np.array([start, end] if start[1] == end[1] else [start, [start[0] + _SLANT, end[1]], end])


def _label_place(route: np.ndarray) -> np.ndarray:
    """The middle of a line's level stretch. A tie's label goes between two rows, clear of theirs."""
    if len(route) <= 3:
        return np.array(route[-2:].mean(axis=0))
    off_middle = abs(np.linspace(-1, 1, len(route)))
    return np.array(route[np.argmin(abs(route[:, 1] % 1 - 0.4) + 0.3 * off_middle)])


def _lines(style: Style, routes: list[np.ndarray], is_tie: bool) -> Trace:
    x, y = np.concatenate([np.vstack([route, [np.nan, np.nan]]) for route in routes]).T.round(3)
    line = {
        "color": style.colour,
        "width": style.width * (0.6 if is_tie else 1),
        "dash": "dot" if is_tie else "solid",
    }
    return {
        "type": "scatter",
        "mode": "lines",
        "x": x,
        "y": y,
        "line": line,
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _key(name: str, **look: object) -> Trace:
    return {"type": "scatter", "mode": "lines", "x": [None], "y": [None], "name": name, **look}


def _marks(spots: np.ndarray, marker: Mapping[str, object], text_position: str | list[str]) -> Trace:
    return {
        "type": "scatter",
        "mode": "markers+text",
        "x": spots[:, 0].round(3).tolist(),
        "y": spots[:, 1].round(3).tolist(),
        "marker": marker,
        "textposition": text_position,
        "hoverinfo": "text",
        "showlegend": False,
    }
