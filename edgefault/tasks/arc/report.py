"""What the arc task's reports show."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from edgefault import progress
from edgefault.data import Labelled, Recording
from edgefault.data.examples import Examples
from edgefault.reference.arc.front import Front, track
from edgefault.reference.arc.inputs import make_inputs
from edgefault.reference.arc.trip import PARALLEL_PULSES, VOTE_FULL
from edgefault.report import figures
from edgefault.report.figures import Panel
from edgefault.report.page import Block, Figure, Section, Table, percent
from edgefault.report.scores import share, words
from edgefault.report.waveforms import envelope
from edgefault.tasks.arc import recordings, report_figures
from edgefault.tasks.arc.report_figures import COLOURS
from edgefault.tasks.arc.scoring import CLASSES, SETS
from edgefault.tasks.arc.task import ArcTask
from edgefault.tasks.findings import MOST_MISTAKES, Evaluation, Explanation, Findings
from edgefault.tasks.task import Pipeline
from edgefault.train.quiet import quiet

_NOISE_DB, _NOISE_EFFORT = (-5, 0, 5, 15, 30), 0.04
_TRIALS = 3
_MOST_RECORDED_WINDOWS = 20_000
_SETS_TEXT = {
    "steady": "In the steady set, each load runs alone and a window is wholly normal or wholly arcing.",
    "hard": "The hard set has up to four loads, switching, inrush and every window from an arc's onset on.",
}


@dataclass(frozen=True)
class _Mistake:
    """The worst window of one scene or recording."""

    name: str
    load: str
    is_arc: bool
    logit: float
    window: Callable[[], tuple[np.ndarray, int]]
    """Gives the signal, and the sample at which the window ends."""


def findings(task: ArcTask, run: Evaluation) -> Findings:
    scores, simulated = run.scores, run.pipeline.scored
    files, parts, mistakes = _recorded(task, run) if run.data.recorded else ([], [], [])
    examples = Examples.join([*parts, *([simulated] if simulated else [])])
    outputs, truth = run.pipeline.outputs(examples), examples.targets["label"]
    steps = [
        np.rint(values / t.scale).astype(int) + t.zero_point
        for values, t in zip(outputs, run.pipeline.graph.outputs, strict=True)
    ]
    embeddings = np.hstack(steps[1:])
    logits = task.scorer.scores(steps[0][:, 1] - steps[0][:, 0], embeddings) * _logit_step(run.pipeline)
    if simulated:
        mistakes += _simulated_mistakes(task.front, run, simulated, logits[-len(simulated) :])
    trips = _trip_test(task, run)
    sets = [name for name in SETS if f"{name}_accuracy" in scores]
    (_, false), (missed, _) = scores["confusion"]
    tiles = [(f"Window accuracy, {name} set", percent(scores[f"{name}_accuracy"])) for name in sets]
    if files:
        tiles += [
            (f"{name.capitalize()} trips, of {len(files):,} recordings", str(len(scores[f"{name}_trips"])))
            for name in ("false", "missed")
        ]
    in_time = sum(case["passed"] for case in trips["cases"])
    tiles.append(("Simulated arc cases tripped in time", f"{in_time} of {len(trips['cases'])}"))
    window_ms = 1000 * task.front.window_samples / task.front.rate_hz
    return Findings(
        unit="windows",
        method=" ".join(
            [
                f"{scores['windows']:,} windows of {window_ms:g} ms, each judged alone; a trip takes many.",
                *(_SETS_TEXT[name] for name in sets if name in _SETS_TEXT),
            ]
        ),
        tiles=tiles,
        score_blocks=[*_loads(scores), *([_files(files)] if files else [])],
        sections=[
            report_figures.trip_times(task, trips),
            Section("Hulls and prototypes", [report_figures.hulls(task)]),
        ],
        noise=_noise(task, run),
        mistakes=[_drawn(task.front, mistake) for mistake in _worst(mistakes)],
        mistakes_text=f"{false:,} normal windows were flagged, and {missed:,} arcing ones were not."
        + " The surest of each kind are shaded, one for each scene or recording." * bool(mistakes),
        examples=examples,
        outputs=outputs,
        truth=truth,
        wrong=(logits > 0) != truth,
        embeddings=embeddings,
        colourings={"By load": np.array([words(load) for load in examples.targets["load"]], object)},
    )


def _logit_step(pipeline: Pipeline) -> float:
    return pipeline.graph.outputs[0].scale


def _recorded(task: ArcTask, run: Evaluation) -> tuple[list[list[Any]], list[Examples], list[_Mistake]]:
    """A table's row for each recording, a sample of their windows, and their worst mistakes."""
    from edgefault.tasks.arc.examples import recorded_windows

    front, generator = task.front, np.random.default_rng(run.seed)
    with quiet():  # the evaluation has said which files it skips
        items = recordings.read_checked(front, run.data)
    each = _MOST_RECORDED_WINDOWS / sum(item.recording.duration_s for item in items)
    rows, parts, mistakes = [], [], []
    for item in progress.track(items, "Finding the worst windows"):
        decisions = recordings.decide(front, run.pipeline, item.recording)
        ends = np.asarray(front.decision_end(np.arange(len(decisions))))
        labels, flagged = recordings.window_labels(front, item, ends), decisions["flagged"] == 1
        is_wrong = (labels >= 0) & (flagged != labels)
        if is_wrong.any():
            worst = int(np.argmax(np.where(is_wrong, abs(decisions["score"].astype(int)), -1)))
            logit = decisions["score"][worst] * _logit_step(run.pipeline)
            mistakes.append(
                _Mistake(
                    item.recording.name,
                    item.load,
                    bool(labels[worst]),
                    logit,
                    _in_recording(front, item.recording, int(ends[worst])),
                )
            )
        rows.append(_file_row(item, recordings.trip_time_s(front, decisions), is_wrong[labels >= 0]))
        parts.append(recorded_windows(front, item, math.ceil(each * item.recording.duration_s), generator))
    return rows, parts, mistakes


def _file_row(item: Labelled, trip_s: float | None, is_wrong: np.ndarray) -> list[Any]:
    has_arc = "arc" in recordings.labels_in(item)
    outcome = "right" if has_arc == (trip_s is not None) else "missed trip" if has_arc else "false trip"
    trip = "none" if trip_s is None else f"at {trip_s:.3f} s"
    return [
        item.recording.name,
        CLASSES[has_arc],
        trip,
        outcome,
        len(is_wrong),
        share(is_wrong.mean(), is_fault=True),
    ]


def _files(rows: list[list[Any]]) -> Table:
    ranked = sorted(rows, key=lambda row: (row[3] == "right", -row[5].value))
    head = ["Recording", "Label", "Trip", "Outcome", "Windows", "Wrong windows"]
    caption = (
        "The worst come first. A recording that ends soon after its arc starts may leave no time to trip."
    )
    return Table("Each recording", head, ranked, caption, wide=True)


def _in_recording(front: Front, recording: Recording, end: int) -> Callable[[], tuple[np.ndarray, int]]:
    def window() -> tuple[np.ndarray, int]:
        """Only the part that is drawn is kept, since a recording may last hours."""
        start, kept, passed = max(end - 2 * front.window_samples, 0), [], 0
        stop = end + front.window_samples
        for piece in recordings.sample(front, recording):
            kept.append(piece[max(start - passed, 0) : stop - passed].copy())
            if (passed := passed + len(piece)) >= stop:
                break
        return np.concatenate(kept), end - start

    return window


def _simulated_mistakes(
    front: Front, run: Evaluation, examples: Examples, logits: np.ndarray
) -> Iterator[_Mistake]:
    from edgefault.simulate.household.draw import Draw
    from edgefault.simulate.household.noise import Noise
    from edgefault.tasks.arc import simulated

    kind, _, level_db = (run.conditions or "").partition(":")
    noise, targets = Noise(kind, float(level_db)) if kind else None, examples.targets

    def window_of(name: str, scene: int, row: int) -> Callable[[], tuple[np.ndarray, int]]:
        def window() -> tuple[np.ndarray, int]:
            """The scene is simulated again, and the window is the one with the example's inputs."""
            draw = Draw(simulated.Purpose[name.upper()], run.seed, scene)
            if name == "steady":
                samples = simulated.steady_capture(front, noise, draw, scene).samples
            else:
                samples = simulated.hard_capture(front, draw, arc=bool(scene % 2)).samples
            inputs = make_inputs(front, track(front, samples), slice(None))[0][0]
            index = [each.tobytes() for each in inputs].index(examples.inputs[0][row].tobytes())
            return samples, int(front.decision_end(index))

        return window

    badness = np.where((logits > 0) != targets["label"], abs(logits), -1)
    for name in _SETS_TEXT:
        for scene, rows in enumerate(
            np.flatnonzero(targets["set"] == name).reshape(-1, simulated.WINDOWS_PER_SCENE)
        ):
            if badness[row := rows[badness[rows].argmax()]] >= 0:
                is_arc = bool(targets["label"][row])
                yield _Mistake(
                    f"Simulated scene {scene} of the {name} set",
                    targets["load"][row],
                    is_arc,
                    logits[row],
                    window_of(name, scene, row),
                )


def _worst(mistakes: list[_Mistake]) -> list[_Mistake]:
    """Flagged normal windows and missed arcs take turns."""
    ranked = sorted(mistakes, key=lambda mistake: -abs(mistake.logit))
    turns = [
        (turn, kind, m)
        for kind in (False, True)
        for turn, m in enumerate(m for m in ranked if m.is_arc == kind)
    ]
    return [mistake for _, _, mistake in sorted(turns, key=lambda entry: entry[:2])[:MOST_MISTAKES]]


def _drawn(front: Front, mistake: _Mistake) -> Figure:
    title = "An arc, not flagged" if mistake.is_arc else "Normal, but flagged"
    plot = report_figures.window(front, *mistake.window(), COLOURS[CLASSES[mistake.is_arc]])
    return Figure(
        title + f": {words(mistake.load)}" * bool(mistake.load),
        plot,
        f"{mistake.name}. Its score is {mistake.logit:+.1f}.",
    )


def _loads(scores: dict[str, Any]) -> list[Block]:
    flagged, detected = scores["flagged_windows"], scores["detected_windows"]
    rows = [
        [words(load), share(flagged.get(load), is_fault=True), share(detected.get(load))]
        for load in sorted({*flagged, *detected})
    ]
    head, half = ["Load", "Normal windows flagged", "Arcing windows found"], math.ceil(len(rows) / 2)
    if len(rows) <= 8:
        return [Table("Each load", head, rows, wide=True)]
    return [Table("Each load", head, rows[:half]), Table("Each load, continued", head, rows[half:])]


def _trip_test(task: ArcTask, run: Evaluation) -> dict[str, Any]:
    from edgefault.tasks.arc.trip_test import TripTest

    return TripTest(task.front, task.mains_v, run.pipeline.native, run.seed).run(
        math.ceil(_TRIALS * run.effort), 0
    )


def _noise(task: ArcTask, run: Evaluation) -> Section:
    from edgefault.simulate.household.noise import NOISES

    found: dict[str, dict[float, float]] = {kind: {} for kind in NOISES}
    progress.say("Simulating the steady set in noise")
    with quiet():  # a bar for each would fill the screen
        for kind, level_db in product(NOISES, _NOISE_DB):
            scores = task.evaluate_under(
                run.pipeline, f"{kind}:{level_db}", run.seed, _NOISE_EFFORT * run.effort, baseline=False
            )
            found[kind][level_db] = scores["accuracy"]
    curves = figures.curves(found, "Signal-to-noise ratio (dB); left is noisier", "Accuracy")
    return Section(
        "Noise",
        [Figure("Window accuracy in noise", curves, wide=True)],
        f"Simulated: {scores['windows']:,} windows of the steady set for each point, with this noise "
        "added to the current.",
    )


def explain(task: ArcTask, pipeline: Pipeline, recording: Recording, answer: dict[str, Any]) -> Explanation:
    front, trip_s = task.front, answer["trip_s"]
    decisions = recordings.decide(front, pipeline, recording)
    ends = np.asarray(front.decision_end(np.arange(len(decisions))))
    times_s, logits = ends / front.rate_hz, decisions["score"] * _logit_step(pipeline)
    if trip_s is None:
        chosen, why = int(logits.argmax()), "the highest score of all"
        most_vote = decisions["vote"].max() / VOTE_FULL
        verdict = f"The breaker would not trip: its vote reached {percent(most_vote, 0)} of a trip."
    else:
        chosen, why = int(np.flatnonzero(decisions["cause"])[0]), "the one that completed the trip"
        verdict = f"The breaker would trip on a {answer['cause']} arc, {trip_s:.3f} s into the recording."

    channel = recording.channel("current")
    wave_s, values = envelope(recording, channel)
    amperes = values * (recording.si_per_unit(channel, "current") or 1)
    votes = [
        figures.line(
            times_s,
            decisions["vote"] / VOTE_FULL,
            "series vote",
            figures.RED,
            2,
            fill="tozeroy",
            fillcolor="#d4501e22",
            showlegend=True,
        )
    ]
    if decisions["parallel"].any():
        pulses = np.minimum(decisions["parallel"] / PARALLEL_PULSES, 1)
        votes.append(figures.line(times_s, pulses, "parallel pulses", figures.AMBER, 2, showlegend=True))
    score = figures.line(
        times_s,
        logits,
        "score",
        figures.INK,
        1.5,
        mode="lines+markers" if len(logits) < 200 else "lines",
        marker={"size": 4},
    )
    panels = [
        Panel("Current (A)", [figures.line(wave_s, amperes, "current", width=1)], 170),
        Panel(
            "Each window's score (logits): above zero, it is flagged",
            [score],
            110,
            {"rangemode": "tozero", "zerolinecolor": figures.RED},
        ),
        Panel("Progress to a trip", votes, 90, {"tickformat": ".0%", "range": [0, 1.05]}),
    ]
    shade = report_figures.shade(times_s[chosen] - front.window_samples / front.rate_hz, times_s[chosen])
    marks = {} if trip_s is None else {"trip": trip_s}
    over_time = figures.stacked(panels, "Seconds from the first sample", marks, shapes=[shade])
    over_time["layout"]["xaxis"]["range"] = [0, max(wave_s[-1], times_s[-1])]

    embedding = decisions["embedding"][chosen]
    close_up = report_figures.window(
        front, *_in_recording(front, recording, int(ends[chosen]))(), figures.BLUE
    )
    blocks = [
        Figure("As the ADC sees it", close_up),
        report_figures.nearest_prototypes(task, embedding),
        report_figures.hulls(task, embedding),
    ]
    return Explanation(
        verdict,
        [
            ("Answer", answer["label"]),
            ("Confidence", percent(answer["confidence"], 1)),
            ("Trip", "none" if trip_s is None else f"{trip_s:.3f} s"),
            ("Windows flagged", f"{answer['flagged_windows']:,} of {answer['windows']:,}"),
            ("Highest RMS current", f"{answer['highest_rms_a']:.3g} A"),
        ],
        [
            Section(
                "Over time",
                [
                    Figure(
                        "",
                        over_time,
                        "A score is drawn at its window's end. The shaded window is explained below.",
                        wide=True,
                    )
                ],
            ),
            Section(
                "One window",
                blocks,
                f"The window that ends at {times_s[chosen]:.3f} s scored {logits[chosen]:+.1f}: {why}.",
            ),
        ],
    )
