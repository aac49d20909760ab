"""One recording explained: why the breaker trips or does not, and the window that mattered most."""

from typing import Any

import numpy as np

from edgefault.data import Recording
from edgefault.reference.arc.trip import PARALLEL_PULSES, SERIES_LIMITS_S, VOTE_FULL, Trip
from edgefault.report import figures
from edgefault.report.figures import Panel
from edgefault.report.page import Figure, Plot, Section, percent
from edgefault.report.waveforms import envelope
from edgefault.tasks.arc import recordings, report_figures
from edgefault.tasks.arc.task import ArcTask
from edgefault.tasks.findings import Explanation
from edgefault.tasks.task import Pipeline

_LONG_S = 4  # beyond it, single cycles no longer show
_BEFORE_S, _AFTER_S = 1.2, 0.3


def explain(task: ArcTask, pipeline: Pipeline, recording: Recording, answer: dict[str, Any]) -> Explanation:
    front, trip_s = task.front, answer["trip_s"]
    decisions = recordings.decide(front, pipeline, recording)
    if trip_s is not None:
        chosen, why = int(np.flatnonzero(decisions["cause"])[0]), "completed the trip"
    elif decisions["vote"].any():
        chosen, why = int(decisions["vote"].argmax()), "came closest to a trip"
    else:
        chosen, why = int(decisions["score"].argmax()), "has the highest score"
    end = int(front.decision_end(chosen))
    end_s, logit = end / front.rate_hz, decisions["score"][chosen] * pipeline.graph.outputs[0].scale

    def over_time(start_s: float, stop_s: float) -> Plot:
        return _over_time(task, pipeline, recording, decisions, chosen, (start_s, stop_s))

    caption = (
        "A score is drawn at its window's end. Above zero the window is flagged, and above the dashed line "
        "it adds to the vote, faster at a higher current. The shaded window is explained below."
    )
    plots = [Figure("", over_time(0, recording.duration_s), caption, wide=True)]
    if recording.duration_s > _LONG_S:
        span_s = max(end_s - _BEFORE_S, 0), min(end_s + _AFTER_S, recording.duration_s)
        plots.append(Figure("Closer", over_time(*span_s), wide=True))
    embedding = decisions["embedding"][chosen]
    close_up = report_figures.window(front, *report_figures.around(front, recording, end))
    blocks = [
        report_figures.nearest_prototypes(task, embedding),
        report_figures.window_in_hulls(task, embedding),
        Figure("As the ADC sees it", close_up, wide=True),
    ]
    return Explanation(
        _verdict(task, task.trip(pipeline.graph), answer, decisions),
        [
            ("Answer", answer["label"]),
            ("Confidence", percent(answer["confidence"], 1)),
            ("Trip", "none" if trip_s is None else f"{trip_s:.3f} s"),
            ("Windows flagged", f"{answer['flagged_windows']:,} of {answer['windows']:,}"),
            ("Highest RMS current", f"{answer['highest_rms_a']:.3g} A"),
        ],
        [
            Section("Over time", plots),
            Section(
                "One window", blocks, f"The window that {why} ends at {end_s:.3f} s and scored {logit:+.1f}."
            ),
        ],
        _too_short(recording, allowed_s(task, decisions)) if trip_s is None else [],
    )


def _verdict(task: ArcTask, trip: Trip, answer: dict[str, Any], decisions: np.ndarray) -> str:
    if answer["trip_s"] is not None:
        reason = (
            f"it counted {PARALLEL_PULSES} heavy pulses"
            if answer["cause"] == "parallel"
            else "enough windows looked like an arc to fill its vote"
        )
        return f"The breaker would trip on a {answer['cause']} arc at {answer['trip_s']:.3f} s: {reason}."
    if decisions["rms_counts"].max() < trip.least_counts:
        least_a = trip.least_counts * task.front.adc.step_a
        return f"The breaker would not trip: below {least_a:.3g} A it does not vote, whatever the scores."
    return f"The breaker would not trip: its vote reached {percent(decisions['vote'].max() / VOTE_FULL, 0)}."


def allowed_s(task: ArcTask, decisions: np.ndarray) -> float:
    """The standard's break time at the highest current."""
    limits, highest_a = SERIES_LIMITS_S[task.mains_v], decisions["rms_counts"].max() * task.front.adc.step_a
    return float(np.interp(highest_a, list(limits), list(limits.values())))


def _too_short(recording: Recording, limit_s: float) -> list[str]:
    if recording.duration_s >= limit_s:
        return []
    return [
        f"The recording lasts {recording.duration_s:.2g} s, and at this current the breaker may take "
        f"{limit_s:.2g} s. It could miss an arc so short: go by the windows' scores."
    ]


def _over_time(
    task: ArcTask,
    pipeline: Pipeline,
    recording: Recording,
    decisions: np.ndarray,
    chosen: int,
    span_s: tuple[float, float],
) -> Plot:
    front, step, channel = task.front, pipeline.graph.outputs[0].scale, recording.channel("current")
    times_s = np.asarray(front.decision_end(np.arange(len(decisions)))) / front.rate_hz
    has_tripped = bool(decisions["cause"][chosen])
    rows = np.arange(*np.searchsorted(times_s, [span_s[0], span_s[1] + 1 / front.mains_hz]))
    closed = rows[rows <= chosen] if has_tripped else rows  # an open breaker votes no more
    dotted = {"mode": "lines+markers", "marker": {"size": 4}, "cliponaxis": False} if len(rows) < 200 else {}

    samples = slice(round(span_s[0] * recording.rate_hz), round(span_s[1] * recording.rate_hz) + 1)
    wave_s, values = envelope(recording, channel, samples)
    amperes = values * (recording.si_per_unit(channel, "current") or 1)
    neutral = figures.line(
        np.array(span_s), np.full(2, task.trip(pipeline.graph).neutral_score * step), "", figures.RED, 1
    )
    neutral["line"]["dash"] = "dash"
    score = figures.line(times_s[rows], decisions["score"][rows] * step, "score", figures.INK, 1.5, **dotted)
    shares = {"series vote": (decisions["vote"][closed] / VOTE_FULL, figures.RED)}
    if decisions["parallel"][closed].any():
        pulses = np.minimum(decisions["parallel"][closed] / PARALLEL_PULSES, 1)
        shares["parallel pulses"] = pulses, figures.AMBER
    votes = [
        figures.line(times_s[closed], y, name, colour, 2, showlegend=len(shares) > 1, **dotted)
        | {"fill": "tozeroy", "fillcolor": f"{colour}22"}
        for name, (y, colour) in shares.items()
    ]
    panels = [
        Panel("Current (A)", [figures.line(wave_s, amperes, "current", width=1)], 170),
        Panel("Each window's score (logits)", [neutral, score], 110, {"rangemode": "tozero"}),
        Panel("Progress to a trip", votes, 90, {"tickformat": ".0%", "range": [0, 1.05]}),
    ]
    shade = report_figures.shade(times_s[chosen] - front.window_samples / front.rate_hz, times_s[chosen])
    marks = {"trip": times_s[chosen]} if has_tripped else {}
    plot = figures.stacked(panels, "Seconds from the first sample", marks, shapes=[shade])
    plot["layout"]["xaxis"]["range"] = [span_s[0], max(span_s[1], times_s[rows[-1]])]
    return plot
