"""Convex hulls and points in three dimensions, which the reader can turn."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull

from edgefault.report.figures import Trace, plot
from edgefault.report.page import Plot


def hull(vertices: np.ndarray, name: str, colour: str) -> list[Trace]:
    """Its faces, and its edges."""
    faces = ConvexHull(vertices, qhull_options="QJ").simplices
    edges = np.unique(np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
    strokes = np.pad(vertices[edges], ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 3)
    shared = {"name": name, "legendgroup": name, "hoverinfo": "skip"}
    surface = {"type": "mesh3d", "color": colour, "opacity": 0.16, "flatshading": True, "showlegend": True}
    outline = {"type": "scatter3d", "mode": "lines", "line": {"color": colour, "width": 1}, "opacity": 0.4}
    return [
        surface | shared | _columns("xyz", vertices) | _columns("ijk", faces),
        outline | shared | _columns("xyz", strokes) | {"showlegend": False},
    ]


def cloud(spots: np.ndarray, name: str, marker: dict[str, Any], texts: Sequence[str]) -> Trace:
    labels = {"name": name, "hovertext": list(texts), "hoverinfo": "text"}
    return {"type": "scatter3d", "mode": "markers", "marker": marker, **labels, **_columns("xyz", spots)}


def space(traces: Sequence[Trace], titles: Sequence[str], height_px: int) -> Plot:
    axes = {
        f"{letter}axis": {
            "title": {"text": title},
            "gridcolor": "#dde3ea",
            "showspikes": False,
            "zeroline": False,
            "showbackground": True,
            "backgroundcolor": "#f7f9fb",
            "nticks": 5,
            "tickfont": {"size": 10},
        }
        for letter, title in zip("xyz", titles, strict=True)
    }
    camera = {"eye": {"x": 1.4, "y": -1.4, "z": 0.45}, "center": {"x": 0, "y": 0, "z": -0.13}}
    return plot(traces, height_px, scene={**axes, "aspectmode": "cube", "camera": camera})


def menu(choices: Mapping[str, Sequence[Trace]], first: int) -> dict[str, Any]:
    """A drop-down list. Each choice has the clouds that replace the traces from number `first` on."""
    buttons = [
        {
            "label": name,
            "method": "restyle",
            "args": [
                {key: [each[key] for each in clouds] for key in ("x", "y", "z", "hovertext")}
                | {"marker.size": [each["marker"]["size"] for each in clouds]},
                list(range(first, first + len(clouds))),
            ],
        }
        for name, clouds in choices.items()
    ]
    return {"buttons": buttons, "x": 0, "xanchor": "left", "y": 1, "yanchor": "top", "bgcolor": "#fff"}


def _columns(names: str, rows: np.ndarray) -> dict[str, list[float]]:
    return dict(zip(names, rows.T.tolist(), strict=True))
