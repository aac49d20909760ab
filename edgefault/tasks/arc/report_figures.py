"""The plots that only an arc report has: a window, prototypes, hulls and trip times."""

from itertools import chain
from typing import Any

import numpy as np

from edgefault.reference.arc.front import Front
from edgefault.reference.arc.score import POINTS, inside, points
from edgefault.reference.arc.trip import PARALLEL_LIMITS_HALF_CYCLES, SERIES_LIMITS_S
from edgefault.report import figures, space
from edgefault.report.page import Figure, Plot, Section, Table
from edgefault.report.scores import words
from edgefault.tasks.arc.prototypes import nearest
from edgefault.tasks.arc.task import ArcTask

COLOURS = {"normal": figures.BLUE, "arc": figures.RED}
_NEAREST = 3
_KINDS = {
    "series": ("in a running load", "circle"),
    "closing": ("closing onto the arc", "diamond"),
    "masked": ("with a masking load", "square"),
    "parallel": ("parallel arc", "circle"),
}


def shade(start: float, end: float) -> dict[str, Any]:
    place = {"x0": start, "x1": end, "y0": 0, "y1": 1, "yref": "paper"}
    return {"type": "rect", "fillcolor": "#f0c44340", "line": {"width": 0}, "layer": "below", **place}


def window(front: Front, samples: np.ndarray, end: int, colour: str) -> Plot:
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


def hulls(task: ArcTask, embedding: np.ndarray | None = None) -> Figure:
    """With every prototype's points, or with those of one window."""
    traces = [
        trace
        for name, colour in COLOURS.items()
        for trace in space.hull(np.array(task.hulls[name]), f"{name} hull", colour)
    ]
    caption = (
        f"Drag to turn it. An embedding is {POINTS} points, each with a value from the time, spectrum and "
        "rate branches. The arc region is the arc hull less the normal one. "
    )
    if embedding is None:
        for name, loads in _prototypes(task).items():
            spots = points(np.array(list(loads.values()))).reshape(-1, 3)
            texts = [f"{words(load)}, {name}" for load in loads for _ in range(POINTS)]
            traces.append(
                space.cloud(spots, f"{name} prototypes", {"size": 2.5, "color": COLOURS[name]}, texts)
            )
    else:
        spots, planes = points(embedding), task.hulls["planes"]
        in_arc, in_normal = (inside(np.array(planes[name]), spots) for name in ("arc", "normal"))
        is_arc = in_arc & ~in_normal
        for name, rows, colour in (
            ("in the arc region", is_arc, "#a82a08"),
            ("elsewhere", ~is_arc, figures.INK),
        ):
            texts = [f"point {index + 1}" for index in np.flatnonzero(rows)]
            traces.append(space.cloud(spots[rows], f"points {name}", {"size": 4, "color": colour}, texts))
        caption += f"It holds {is_arc.sum()} of this window's points. "
    if task.decision == "hull":
        caption += "The number of points in it gives a window's score."
    else:
        caption += "This model scores by its network's logits, so the hulls only illustrate."
    plot = space.space(traces, ["Time branch", "Spectrum branch", "Rate branch"], 560)
    return Figure("The embedding space", plot, caption, wide=True)


def trip_times(task: ArcTask, result: dict[str, Any]) -> Section:
    """From a trip test's result."""
    cases = result["cases"]
    series = _against_limits(
        [case for case in cases if case["kind"] != "parallel"], SERIES_LIMITS_S[task.mains_v], "trip_s"
    )
    series["layout"]["yaxis"] = figures.axis("Seconds to the trip decision", rangemode="tozero")
    parallel = _against_limits(
        [case for case in cases if case["kind"] == "parallel"], PARALLEL_LIMITS_HALF_CYCLES, "half_cycles"
    )
    parallel["layout"]["yaxis"] = figures.axis("Arcing half cycles before the trip", rangemode="tozero")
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


def _against_limits(cases: list[dict[str, Any]], limits: dict[Any, Any], key: str) -> Plot:
    """A case that never tripped is drawn above the limits."""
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
    groups = [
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
    for name, chosen, marker in groups:
        if chosen:
            y = [1.2 * curve.max() if case["trip_s"] is None else case[key] for case in chosen]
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
    return figures.plot(
        traces, 360, xaxis=figures.axis("Test current (A)", type="log", tickvals=list(limits))
    )
