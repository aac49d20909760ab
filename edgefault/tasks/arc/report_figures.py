"""The plots that only an arc report has: a window, prototypes, hulls and trip times."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from edgefault.data import Recording
from edgefault.reference.arc.front import Front
from edgefault.reference.arc.score import POINTS, arc_points, inside, points
from edgefault.reference.arc.trip import PARALLEL_LIMITS_HALF_CYCLES, SERIES_LIMITS_S
from edgefault.report import figures, space
from edgefault.report.page import Figure, Plot, Section, Table
from edgefault.report.scores import words
from edgefault.tasks.arc import recordings
from edgefault.tasks.arc.prototypes import nearest
from edgefault.tasks.arc.task import ArcTask

COLOURS = {"normal": figures.BLUE, "arc": figures.RED}
_NEAREST = 5
_KINDS = {
    "series": ("in a running load", "circle"),
    "closing": ("closing onto the arc", "diamond"),
    "masked": ("with a masking load", "square"),
    "parallel": ("parallel arc", "circle"),
}


def shade(start: float, end: float) -> dict[str, Any]:
    place = {"x0": start, "x1": end, "y0": 0, "y1": 1, "yref": "paper"}
    return {"type": "rect", "fillcolor": "#f0c44330", "line": {"width": 0}, "layer": "below", **place}


def around(front: Front, recording: Recording, end: int) -> tuple[np.ndarray, int]:
    """The samples that `window` draws, and where `end` is in them. The whole may last hours."""
    start, kept, passed = max(end - 2 * front.window_samples, 0), [], 0
    stop = end + front.window_samples
    for piece in recordings.sample(front, recording):
        kept.append(piece[max(start - passed, 0) : stop - passed].copy())
        if (passed := passed + len(piece)) >= stop:
            break
    return np.concatenate(kept), end - start


def window(front: Front, samples: np.ndarray, end: int, colour: str = figures.BLUE) -> Plot:
    """The window that ends at sample `end`, between a little of what came before and after."""
    length = front.window_samples
    shown = np.arange(max(end - 2 * length, 0), min(end + length // 2, len(samples)))
    trace = figures.line(
        (shown - end) * 1000 / front.rate_hz, samples[shown] * front.adc.step_a, "current", colour, 1
    )
    return figures.plot(
        [trace],
        250,
        xaxis=figures.axis("Milliseconds from the window's end", zeroline=False),
        yaxis=figures.axis("Current (A)"),
        shapes=[shade(-1000 * length / front.rate_hz, 0)],
    )


def _prototypes(task: ArcTask) -> dict[str, dict[str, list[int]]]:
    """With those that `adapt` has added."""
    added = {f"{each['load']} (adapted, {n})": each["centre"] for n, each in enumerate(task.accepted, 1)}
    return task.prototypes | {"normal": task.prototypes["normal"] | added}


def nearest_prototypes(task: ArcTask, embedding: np.ndarray) -> Figure:
    """The nearest few of each class, so that the other class's distance shows too."""
    groups = (
        nearest({name: loads}, embedding, _NEAREST) for name, loads in _prototypes(task).items() if loads
    )
    found = sorted(chain(*groups), key=lambda each: each["distance"])
    distances = [each["distance"] for each in found]
    plot = figures.bars(
        [f"{words(each['load'])}, {each['label']}" for each in found],
        distances,
        [f"{distance:.0f}" for distance in distances],
        [COLOURS[each["label"]] for each in found],
        "Distance, in int8 steps: shorter is more alike",
    )
    caption = "A prototype is one load's mean embedding. A near one is a likeness, not an identification."
    return Figure("The nearest prototypes of each class", plot, caption)


def _in_space(task: ArcTask, clouds: list[figures.Trace], height_px: int) -> Plot:
    hulls = (
        space.hull(np.array(task.hulls[name]), f"{name} hull", colour) for name, colour in COLOURS.items()
    )
    return space.space(
        [*chain(*hulls), *clouds], ["Time branch", "Spectrum branch", "Rate branch"], height_px
    )


def _about_hulls(task: ArcTask) -> str:
    use = (
        "The number of points in it gives a window's score."
        if task.decision == "hull"
        else "This model scores by its network's logits, so the hulls only illustrate."
    )
    return (
        f"A window's embedding is {POINTS} points, each with a value from the time, spectrum and rate "
        f"branches. The arc region is the arc hull less the normal one. {use}"
    )


def _planes(task: ArcTask) -> list[np.ndarray]:
    return [np.array(task.hulls["planes"][name]) for name in ("arc", "normal")]


def window_in_hulls(task: ArcTask, embedding: np.ndarray) -> Figure:
    spots = points(embedding)
    in_arc, in_normal = (inside(planes, spots) for planes in _planes(task))
    is_arc = in_arc & ~in_normal
    clouds = [
        space.cloud(
            spots[rows], name, {"size": 4, "color": colour}, [f"point {n + 1}" for n in np.flatnonzero(rows)]
        )
        for name, rows, colour in (
            ("in the arc region", is_arc, "#d01800"),
            ("elsewhere", ~is_arc, figures.INK),
        )
    ]
    return Figure(
        f"{is_arc.sum()} of its {POINTS} points are in the arc region",
        _in_space(task, clouds, 400),
        f"Drag to turn it. {_about_hulls(task)}",
    )


def hulls(task: ArcTask, embeddings: np.ndarray, labels: np.ndarray) -> Section:
    """The prototypes among the hulls, and how well the arc region tells these windows' classes apart."""
    prototypes = _prototypes(task)

    def clouds(loads: list[str], size: float) -> list[figures.Trace]:
        traces = []
        for name, colour in COLOURS.items():
            known = [load for load in loads if load in prototypes[name]]
            spots = np.reshape([points(np.array(prototypes[name][load])) for load in known], (-1, 3))
            texts = [f"{words(load)}, {name}" for load in known for _ in range(POINTS)]
            traces.append(space.cloud(spots, f"{name} prototypes", {"size": size, "color": colour}, texts))
        return traces

    loads = sorted({*prototypes["normal"], *prototypes["arc"]})
    choices = {"All loads": clouds(loads, 2)} | {words(load): clouds([load], 4) for load in loads}
    plot = _in_space(task, choices["All loads"], 480)
    plot["layout"]["updatemenus"] = [space.menu(choices, len(plot["data"]) - len(COLOURS))]
    arc_planes, normal_planes = _planes(task)
    pieces = np.array_split(embeddings, len(embeddings) // 2000 + 1)  # each point meets each face at once
    counts = np.concatenate([arc_points(arc_planes, normal_planes, piece) for piece in pieces])
    by_class = {
        name: (counts[labels == number], colour)
        for number, (name, colour) in enumerate(COLOURS.items())
        if number in labels
    }
    spread = figures.histogram(
        by_class, f"Points in the arc region, of {POINTS}", "Share of the windows", 480
    )
    blocks = [
        Figure("The embedding space", plot, "Drag to turn it. A prototype is one load's mean embedding."),
        Figure(
            "The tested windows",
            spread,
            "The less the classes overlap here, the better the hulls tell them apart.",
        ),
    ]
    return Section("Hulls and prototypes", blocks, _about_hulls(task))


def trip_times(task: ArcTask, result: dict[str, Any]) -> Section:
    """From a trip test's result."""
    cases = result["cases"]
    series = _against_limits(
        [case for case in cases if case["kind"] != "parallel"],
        SERIES_LIMITS_S[task.mains_v],
        "trip_s",
        "Seconds to the trip decision",
    )
    parallel = _against_limits(
        [case for case in cases if case["kind"] == "parallel"],
        PARALLEL_LIMITS_HALF_CYCLES,
        "half_cycles",
        "Arcing half cycles before the trip",
    )
    blocks: list[Figure | Table] = [
        Figure(f"Series arcs at {task.mains_v} V", series),
        Figure("Parallel arcs", parallel),
    ]
    rows = [
        [
            case["kind"],
            words(case["load"]),
            f"{case['current_a']:g} A",
            _seconds(case["trip_s"]),
            _seconds(case["limit_s"]),
        ]
        for case in cases
        if not case["passed"]
    ]
    rows += [
        ["false trip", words(run["load"]), "", _seconds(run["trip_s"]), ""]
        for run in result["false_trip_details"]
    ]
    if rows:
        blocks.append(Table("Failures", ["Case", "Load", "Current", "Trip", "Limit"], rows, wide=True))
    trials = result["trials"]
    return Section(
        "Trip times",
        blocks,
        f"Each point is the worst of {trials} trial{'s' * (trials > 1)}; edgefault trip-test runs more, and "
        f"hours of households. False trips on switching the masking loads: {result['false_trips']}. "
        + result["notice"],
    )


def _seconds(value: float | None) -> str:
    return "none" if value is None else f"{value:.3f} s"


def _against_limits(cases: list[dict[str, Any]], limits: Mapping[Any, float], key: str, y_title: str) -> Plot:
    """A case that never tripped is drawn above the scale."""
    # The limits are joined by straight lines, which a logarithmic axis bends.
    amperes = np.union1d(np.geomspace(min(limits), max(limits), 80), list(limits))
    curve = np.interp(amperes, list(limits), list(limits.values()))
    traces = [
        figures.line(
            amperes,
            curve,
            "IEC 62606 limit",
            figures.INK,
            2,
            showlegend=True,
            fill="tozeroy",
            fillcolor="#179a7812",
        )
    ]
    groups: list[tuple[str, list[dict[str, Any]], dict[str, Any]]] = [
        (
            name,
            [case for case in cases if case["kind"] == kind and case["passed"]],
            {"symbol": symbol, "color": colour},
        )
        for (kind, (name, symbol)), colour in zip(
            _KINDS.items(), (figures.BLUE, figures.AMBER, figures.GREEN, figures.BLUE), strict=True
        )
    ]
    for name, symbol, has_tripped in (("late or early", "x", True), ("no trip", "triangle-up", False)):
        failed = [c for c in cases if not c["passed"] and (c["trip_s"] is not None) == has_tripped]
        groups.append((name, failed, {"symbol": symbol, "color": figures.RED}))
    highest = max([curve.max(), *(case[key] for case in cases if case["trip_s"] is not None)])
    for name, chosen, marker in groups:
        if chosen:
            y = [1.2 * highest if case["trip_s"] is None else case[key] for case in chosen]
            texts = [
                f"{words(case['load'])}, {case['current_a']:g} A: {_seconds(case['trip_s'])}"
                for case in chosen
            ]
            marker = marker | {"size": 9, "opacity": 0.85, "line": {"color": "#fff", "width": 1}}
            traces.append(
                figures.dots(
                    [case["current_a"] for case in chosen], y, name, marker, hovertext=texts, hoverinfo="text"
                )
            )
    y_axis = figures.axis(y_title, rangemode="tozero")
    if any(case["trip_s"] is None for case in cases):
        ticks = np.linspace(0, highest, 5)
        y_axis |= {"tickvals": [*ticks, 1.2 * highest], "ticktext": [*(f"{y:.3g}" for y in ticks), "no trip"]}
    x_axis = figures.axis("Test current (A)", type="log", tickvals=list(limits))
    return figures.plot(traces, 360, xaxis=x_axis, yaxis=y_axis)
