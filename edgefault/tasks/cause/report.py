"""What the page of a cause model's evaluation shows."""

from collections.abc import Callable
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from edgefault import progress
from edgefault.data.examples import Examples
from edgefault.errors import InputError
from edgefault.reference.cause.window import window_of
from edgefault.reference.disturbance import CYCLE_FRAMES
from edgefault.report import figures
from edgefault.report.page import Figure, Section, Share, Table, percent
from edgefault.report.scores import Choice, class_view, words
from edgefault.tasks.cause.records import Cut, cut_recording, cut_samples
from edgefault.tasks.cause.report_event import TIME_TITLE, waves
from edgefault.tasks.cause.task import CauseTask
from edgefault.tasks.findings import MOST_MISTAKES, Evaluation, Findings

_NOISES, _NOISE_DB, _NOISE_RECORDS = ("gaussian", "measurement", "dropout"), (5, 15, 25, 35), 200
_ESTIMATES = {
    "accuracy": "Accuracy per record",
    "group_accuracy": "Accuracy per incident",
    "macro_f1": "Macro F1",
}
_OTHERS = {
    "answered_accuracy": "Accuracy where it is not uncertain",
    "shuffled_time_accuracy": "Accuracy with months and hours shuffled",
    "no_time_accuracy": "Accuracy without month and hour",
}


def findings(task: CauseTask, run: Evaluation) -> Findings:
    examples, scores = run.pipeline.scored, run.scores
    assert examples is not None
    outputs, truth = run.pipeline.outputs(examples), examples.targets["label"]
    shares, called = _shares(task, outputs[0]), outputs[0].argmax(axis=1)
    wrong, source = called != truth, _sources(task, run, examples)

    # Records of one incident err together, so each incident is drawn once.
    ranked = np.flatnonzero(wrong)[np.argsort(-shares.max(axis=1)[wrong], kind="stable")]
    firsts = np.sort(np.unique(examples.targets["group"][ranked], return_index=True)[1])
    mistakes = []
    for row in ranked[firsts[:MOST_MISTAKES]]:
        name, cut = source(row)
        true, said = (words(task.classes[index]) for index in (truth[row], called[row]))
        plot = figures.stacked(waves(window_of(cut.record), cut.mains_hz), TIME_TITLE)
        verb = "answered" if shares[row].max() >= task.least_confidence else "uncertain but likeliest"
        mistakes.append(Figure(f"{true}, {verb} {said} ({percent(shares[row].max(), 0)})", plot, name))
    return Findings(
        unit="records",
        method=f"{scores['records']:,} records of {scores['groups']:,} incidents. The scores count each "
        "record's likeliest cause, even where the answer is uncertain.",
        tiles=[
            *((name, percent(scores[key])) for key, name in _ESTIMATES.items()),
            ("Answered as uncertain", percent(scores["uncertain_share"])),
        ],
        score_blocks=[_estimates(scores), _reliability(shares.max(axis=1), ~wrong, scores)],
        sections=[],
        noise=_noise(task, run, examples, source),
        mistakes=mistakes,
        mistakes_text=f"{int(wrong.sum()):,} of {len(wrong):,} records got a wrong cause."
        + " The surest come first, one for each incident." * bool(mistakes),
        examples=examples,
        outputs=outputs,
        choice=Choice("cause", 0, truth),
        views=[
            class_view(title, outputs[1], task.classes, labels, wrong)
            for title, labels in (("By true cause", truth), ("By answer", called))
        ],
    )


def _sources(task: CauseTask, run: Evaluation, examples: Examples) -> Callable[[int], tuple[str, Cut]]:
    """Gives a row's name and record. Recordings come first, and simulated events are made again."""
    recorded = []
    for item in run.data.recorded:
        with suppress(InputError):  # the evaluation has skipped it, and said so
            recorded.append((item.recording.name, cut_recording(item.recording)))

    def source(row: int) -> tuple[str, Cut]:
        if row < len(recorded):
            return recorded[row]
        from edgefault.tasks.cause.simulated import test_cut

        number = -1 - int(examples.targets["group"][row])
        return f"Simulated event {number}", test_cut(run.seed, number, task.mains_hz)

    return source


def _shares(task: CauseTask, logits: np.ndarray) -> np.ndarray:
    odds = np.exp((logits - logits.max(axis=1, keepdims=True)) / task.temperature)
    return odds / odds.sum(axis=1, keepdims=True)


def _estimates(scores: dict[str, Any]) -> Table:
    rows = [
        [name, Share(scores[key]), " to ".join(percent(end, 1) for end in scores["intervals"][key])]
        for key, name in _ESTIMATES.items()
    ]
    rows += [[name, Share(scores[key]), ""] for key, name in _OTHERS.items() if scores.get(key) is not None]
    return Table(
        "How sure the scores are",
        ["", "Score", "95% interval"],
        rows,
        "The intervals count incidents, not records.",
    )


def _reliability(confidence: np.ndarray, right: np.ndarray, scores: dict[str, Any]) -> Figure:
    bins = np.minimum(confidence * 10, 9).astype(int)
    groups = [bins == number for number in np.unique(bins)]
    counts = np.array([rows.sum() for rows in groups])
    marker = {"color": figures.BLUE, "size": (7 + 16 * np.sqrt(counts / counts.max())).tolist()}
    x, y = ([values[rows].mean() for rows in groups] for values in (confidence, right))
    traces = [
        figures.line(np.array([0, 1]), np.array([0, 1]), "", figures.GREY, hoverinfo="skip"),
        figures.dots(
            x, y, "", marker, hovertext=[f"{count:,} records" for count in counts], cliponaxis=False
        ),
    ]
    x_axis, y_axis = (
        figures.axis(name, tickformat=".0%", range=[0, 1.04]) for name in ("Confidence", "Right")
    )
    return Figure(
        "Confidence against accuracy",
        figures.plot(traces, 280, xaxis=x_axis, yaxis=y_axis, showlegend=False),
        "A calibrated model lies on the diagonal. Larger points hold more records. The mean gap is "
        f"{100 * scores['calibration_error']:.1f} points.",
    )


def _noise(
    task: CauseTask, run: Evaluation, examples: Examples, source: Callable[[int], tuple[str, Cut]]
) -> Section:
    from edgefault.simulate.feeder.sensors import with_noise

    generator = np.random.default_rng(run.seed)
    rows = generator.permutation(len(examples))[: max(round(_NOISE_RECORDS * run.effort), 12)]
    cuts, labels = [source(row)[1] for row in rows], examples.targets["label"][rows]

    def called(maps: list[np.ndarray]) -> np.ndarray:
        return run.pipeline.outputs(Examples([np.array(maps)], {}, np.ones(len(maps))))[0].argmax(axis=1)

    found: dict[str, dict[float, float]] = {kind: {} for kind in _NOISES}
    for kind, level_db in progress.track(list(product(_NOISES, _NOISE_DB)), "Adding noise"):
        maps = {}
        for index, cut in enumerate(cuts):
            noisy = with_noise(cut.whole.T.astype(np.float32), kind, level_db, generator).T
            with suppress(InputError):  # a record that is refused counts as a mistake
                maps[index] = task.front.map_of(
                    window_of(cut_samples(noisy, CYCLE_FRAMES * cut.mains_hz, cut.time).record)
                )
        right = np.sum(called(list(maps.values())) == labels[list(maps)]) if maps else 0
        found[kind][level_db] = float(right / len(cuts))
    clean = np.mean(called(list(examples.inputs[0][rows])) == labels)
    found["none added"] = dict.fromkeys(_NOISE_DB, float(clean))
    return Section(
        "Noise",
        [
            Figure(
                "Accuracy in noise",
                figures.curves(found, "Noise level (dB); left is noisier", "Accuracy"),
                wide=True,
            )
        ],
        f"Simulated noise is added to all six channels of {len(cuts):,} of the same records. Only the "
        "Gaussian level is a true signal-to-noise ratio. From 35 to 5 dB, the measurement error grows from "
        "2% to 20% of each sample, and the dropout from 5% to 30% of the samples.",
    )
