"""What the page of an arc model's evaluation shows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from edgefault import progress
from edgefault.data import Labelled
from edgefault.data.examples import Examples
from edgefault.reference import dsp
from edgefault.reference.arc.front import Front, track
from edgefault.reference.arc.inputs import make_inputs
from edgefault.report import figures
from edgefault.report.page import Block, Figure, Section, Table, percent
from edgefault.report.scores import Choice, View, class_view, share, words
from edgefault.tasks.arc import recordings, report_figures
from edgefault.tasks.arc.report_event import allowed_s
from edgefault.tasks.arc.report_figures import COLOURS
from edgefault.tasks.arc.scoring import CLASSES, SETS
from edgefault.tasks.arc.task import ArcTask
from edgefault.tasks.findings import MOST_MISTAKES, Evaluation, Findings, in_noise
from edgefault.tasks.task import Pipeline
from edgefault.train.quiet import quiet

_NOISE_DB, _NOISE_EFFORT = (-5, 0, 5, 15, 30), 0.04
_TRIALS = 3
_MOST_RECORDED_WINDOWS, _MOST_FILES = 20_000, 1000
_SETS_TEXT = {
    "steady": "In the steady set, each load runs alone and a window is wholly normal or wholly arcing.",
    "hard": "The hard set has up to four loads, switching, inrush and every window from an arc's onset on.",
}


@dataclass(frozen=True)
class _File:
    name: str
    duration_s: float
    has_arc: bool
    trip_s: float | None
    is_too_short: bool
    windows: int
    wrong_share: float

    @property
    def is_right(self) -> bool:
        return self.has_arc == (self.trip_s is not None)


@dataclass(frozen=True)
class _Mistake:
    """The worst window of one scene or recording."""

    name: str
    load: str
    is_arc: bool
    logit: float
    window: Callable[[], tuple[np.ndarray, int, float]]
    """Gives the signal, the sample at which the window ends, and the seconds by then since the arc began."""


def findings(task: ArcTask, run: Evaluation) -> Findings:
    front, scores, simulated = task.front, run.scores, run.pipeline.scored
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
        mistakes += _simulated_mistakes(front, run, simulated, logits[-len(simulated) :])
    trips = _trip_test(task, run)
    sets = [name for name in SETS if f"{name}_accuracy" in scores]
    (_, false), (missed, _) = scores["confusion"]
    tiles = [(f"Window accuracy, {name} set", percent(scores[f"{name}_accuracy"])) for name in sets]
    tiles += _trip_tiles(files)
    in_time = sum(case["passed"] for case in trips["cases"])
    tiles.append(("Simulated arc cases tripped in time", f"{in_time} of {len(trips['cases'])}"))
    is_passed = in_time == len(trips["cases"]) and not trips["false_trips"]
    window_ms = 1000 * front.window_samples / front.rate_hz
    wrong, loads = (logits > 0) != truth, np.array([words(load) for load in examples.targets["load"]], object)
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
            report_figures.hulls(task, embeddings, truth),
        ],
        noise=_noise(run),
        mistakes=[_drawn(front, mistake) for mistake in _worst(mistakes)],
        mistakes_text=f"{false:,} normal windows were flagged, and {missed:,} arcing ones were not."
        + " The surest of each kind are shaded, one for each scene or recording." * bool(mistakes),
        examples=examples,
        outputs=outputs,
        choice=Choice("class", 0, truth),
        views=[
            class_view("By true class", embeddings, CLASSES, truth, wrong),
            View("By load", embeddings, loads, sorted(set(loads)), wrong),
        ],
        warnings=list(_warnings(files, is_passed)),
        decision_s=float(front.decision_end(1) - front.decision_end(0)) / front.rate_hz,
    )


def _trip_tiles(files: list[_File]) -> Iterator[tuple[str, str]]:
    for has_arc, name in ((False, "False"), (True, "Missed")):
        if ours := [file for file in files if file.has_arc == has_arc]:
            seconds = sum(file.duration_s for file in ours)
            title = f"{name} trips in {len(ours):,} {CLASSES[has_arc]} recordings of {seconds:,.1f} s in all"
            yield title, str(sum(not file.is_right for file in ours))


def _warnings(files: list[_File], is_passed: bool) -> Iterator[str]:
    if short := sum(file.is_too_short for file in files):
        yield (
            f"{short:,} of the {len(files):,} recordings end before the breaker would have had to trip. "
            "For those, go by the windows and not by the trips."
        )
    if not is_passed:
        yield "The model fails the simulated trip test. Trip times lists the cases."


def _logit_step(pipeline: Pipeline) -> float:
    return pipeline.graph.outputs[0].scale


def _recorded(task: ArcTask, run: Evaluation) -> tuple[list[_File], list[Examples], list[_Mistake]]:
    """Each recording's outcome, a sample of their windows, and their worst mistakes."""
    from edgefault.tasks.arc.examples import recorded_windows

    front, generator = task.front, np.random.default_rng(run.seed)
    with quiet():  # the evaluation has said which files it skips
        items = recordings.read_checked(front, run.data)
    each = _MOST_RECORDED_WINDOWS / sum(item.recording.duration_s for item in items)
    files, parts, mistakes = [], [], []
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
                    partial(_in_recording, front, item, int(ends[worst])),
                )
            )
        duration_s, trip_s = item.recording.duration_s, recordings.trip_time_s(front, decisions)
        files.append(
            _File(
                item.recording.name,
                duration_s,
                "arc" in recordings.labels_in(item),
                trip_s,
                trip_s is None and duration_s < allowed_s(task, decisions),
                int(np.sum(labels >= 0)),
                float(is_wrong[labels >= 0].mean()),
            )
        )
        parts.append(recorded_windows(front, item, math.ceil(each * duration_s), generator))
    return files, parts, mistakes


def _files(files: list[_File]) -> Table:
    rows = [
        [
            file.name,
            CLASSES[file.has_arc],
            "none" if file.trip_s is None else f"at {file.trip_s:.3f} s",
            ("right" if file.is_right else "missed trip" if file.has_arc else "false trip")
            + ", but short" * file.is_too_short,
            file.windows,
            share(file.wrong_share, is_fault=True),
        ]
        for file in sorted(files, key=lambda file: (file.is_right, -file.wrong_share))[:_MOST_FILES]
    ]
    head = ["Recording", "Label", "Trip", "Outcome", "Windows", "Wrong windows"]
    title = f"The worst {len(rows):,} of {len(files):,}" if files[len(rows) :] else "Each recording"
    caption = (
        "The worst come first. A recording that ends soon after its arc starts may leave no time to trip."
    )
    return Table(title, head, rows, caption, wide=True)


def _in_recording(front: Front, item: Labelled, end: int) -> tuple[np.ndarray, int, float]:
    end_s = end / front.rate_hz
    onset_s = max((each.start_s for each in item.intervals if each.start_s < end_s), default=-math.inf)
    return *report_figures.around(front, item.recording, end), end_s - onset_s


def _simulated_mistakes(
    front: Front, run: Evaluation, examples: Examples, logits: np.ndarray
) -> Iterator[_Mistake]:
    from edgefault.simulate.household.draw import Draw
    from edgefault.simulate.household.noise import Noise
    from edgefault.tasks.arc import simulated

    kind, _, level_db = (run.conditions or "").partition(":")
    noise, targets = Noise(kind, float(level_db)) if kind else None, examples.targets

    def window(name: str, scene: int, row: int) -> tuple[np.ndarray, int, float]:
        """The scene is simulated again, and the window is the one with the example's inputs."""
        draw = Draw(simulated.Purpose[name.upper()], run.seed, scene)
        if name == "steady":
            capture = simulated.steady_capture(front, noise, draw, scene)
        else:
            capture = simulated.hard_capture(front, draw, arc=bool(scene % 2))
        inputs, _ = make_inputs(front, track(front, capture.samples), slice(None))
        (wanted,) = dsp.hash_rows([each[row : row + 1] for each in examples.inputs])
        end = int(front.decision_end(dsp.hash_rows(inputs).tolist().index(wanted)))
        return capture.samples, end, end / front.rate_hz - capture.scene.onset_s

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
                    partial(window, name, scene, row),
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
    samples, end, age_s = mistake.window()
    caption = f"{mistake.name}. Its score is {mistake.logit:+.1f}."
    if mistake.is_arc and math.isfinite(age_s):
        caption += f" The arc began at {-1000 * age_s:,.0f} ms."
    plot = report_figures.window(front, samples, end, COLOURS[CLASSES[mistake.is_arc]])
    return Figure(title + f": {words(mistake.load)}" * bool(mistake.load), plot, caption)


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


def _noise(run: Evaluation) -> Section:
    from edgefault.simulate.household.noise import NOISES

    found = in_noise(run, NOISES, _NOISE_DB, _NOISE_EFFORT * run.effort)
    named = {kind: {db: each["accuracy"] for db, each in levels.items()} for kind, levels in found.items()}
    curves = figures.curves(named, "Signal-to-noise ratio (dB); left is noisier", "Accuracy")
    windows = found["white"][_NOISE_DB[0]]["windows"]
    return Section(
        "Noise",
        [Figure("Window accuracy in noise", curves, wide=True)],
        f"Simulated: {windows:,} windows of the steady set for each point, with this noise "
        "added to the current. So few give only the trend; --conditions white:5 scores one point in full.",
    )
