"""What the cause task's reports show."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from edgefault import progress
from edgefault.data import Recording
from edgefault.data.examples import Examples
from edgefault.errors import InputError
from edgefault.reference.cause.window import CYCLES, CYCLES_BEFORE, POINTS, Window, window_of
from edgefault.reference.disturbance import CYCLE_FRAMES
from edgefault.report import figures
from edgefault.report.figures import Panel
from edgefault.report.page import Block, Figure, Section, Share, Table, percent
from edgefault.report.scores import words
from edgefault.tasks.cause.records import Cut, cut_recording, cut_samples
from edgefault.tasks.cause.task import CauseTask
from edgefault.tasks.findings import MOST_MISTAKES, Evaluation, Explanation, Findings
from edgefault.tasks.task import Pipeline

_NOISES, _NOISE_DB, _NOISE_RECORDS = ("gaussian", "measurement", "dropout"), (5, 15, 25, 35), 200
_PEAK = 1024  # of a healthy phase, in a window
_TIME_TITLE = "Milliseconds from the onset"
_ESTIMATES = {
    "accuracy": "Accuracy per record",
    "group_accuracy": "Accuracy per incident",
    "macro_f1": "Macro F1",
}
_OTHERS = {
    "answered_accuracy": "Accuracy where it is not uncertain",
    "shuffled_time_accuracy": "Accuracy with shuffled times",
    "no_time_accuracy": "Accuracy without times",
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
        waves = figures.stacked(_waves(window_of(cut.record), cut.mains_hz), _TIME_TITLE)
        mistakes.append(Figure(f"{true}, answered {said} ({percent(shares[row].max(), 0)})", waves, name))
    return Findings(
        unit="records",
        method=f"{scores['records']:,} records of {scores['groups']:,} incidents.",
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
        truth=truth,
        wrong=wrong,
        embeddings=outputs[1],
        colourings={"By answer": np.array([words(name) for name in task.classes], object)[called]},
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


def explain(task: CauseTask, pipeline: Pipeline, recording: Recording, answer: dict[str, Any]) -> Explanation:
    cut = cut_recording(recording)
    window = window_of(cut.record)
    folded = task.front.map_of(window)
    tiles = [("Cause", words(answer["label"]))]
    if "probabilities" not in answer:
        waves = figures.stacked(_waves(window, cut.mains_hz, 150), "Milliseconds")
        return Explanation(
            "No cause is given.", tiles, [Section("Waveforms", [Figure("", waves, wide=True)])]
        )

    ranked = sorted(answer["probabilities"].items(), key=lambda pair: -pair[1])
    likeliest = answer.get("likeliest", answer["label"])
    names, shares = [words(name) for name, _ in ranked], [share for _, share in ranked]
    colours = [figures.RED if name == likeliest else figures.GREY for name, _ in ranked]
    chances = figures.bars(names, shares, [f"{share:.1%}" for share in shares], colours, "")
    chances["layout"]["xaxis"] |= {"tickformat": ".0%", "range": [0, 1.08]}

    cells_ms = _times_ms(folded.shape[0] * folded.shape[1], cut.mains_hz, centred=True)
    panels = [
        *_waves(window, cut.mains_hz, 140),
        *_attention(pipeline, folded, cells_ms),
        _evidence(task, pipeline, folded, task.classes.index(likeliest), cut.mains_hz),
    ]
    caption = (
        "Attention is the gate of each block's CBAM, from 0 (shut) to 1 (open), unfolded in time; an even "
        "strip weighs every moment alike. The bars test what mattered: each is how far the likeliest class's "
        "lead falls when that cycle is replaced by the first, healthy one."
    )
    blocks: list[Block] = [Figure("", figures.stacked(panels, _TIME_TITLE, {"onset": 0}), caption, wide=True)]
    verdict = f"The likeliest cause is {words(likeliest)}"
    if "likeliest" in answer:
        verdict += f", but the model answers only from a confidence of {task.least_confidence:.0%}"
    return Explanation(
        f"{verdict}.",
        [*tiles, ("Confidence", f"{answer['confidence']:.1%}"), ("Onset", f"{answer['onset_s']:.4f} s")],
        [
            Section("Each cause's probability", [Figure("", chances, wide=True)]),
            Section("Waveforms and attention map", blocks),
            Section("The network's input", [_input_map(task, folded, cells_ms)]),
        ],
    )


def _times_ms(count: int, mains_hz: int, *, centred: bool = False) -> np.ndarray:
    return ((np.arange(count) + centred / 2) * CYCLES / count - CYCLES_BEFORE) * 1000 / mains_hz


def _waves(window: Window, mains_hz: int, height_px: int = 100) -> list[Panel]:
    units = ["per unit of the healthy peak", "per unit"]
    return figures.three_phase(_times_ms(POINTS, mains_hz), window.grid / _PEAK, units, height_px)


def _attention(pipeline: Pipeline, folded: np.ndarray, cells_ms: np.ndarray) -> list[Panel]:
    """A spatial gate is a sigmoid with one channel. A network without CBAM has none."""
    graph = pipeline.graph
    gates = [op.output for op in graph.operators if op.kind == "LOGISTIC" and op.output.shape[3:] == (1,)]
    if not gates:
        return []
    probe = Pipeline(pipeline.specification, replace(graph, outputs=tuple(gates)))
    strips = []
    for (gate,) in probe.outputs(Examples([folded[None]], {}, np.ones(1))):
        rows, columns = (np.arange(folded.shape[n]) * gate.shape[n] // folded.shape[n] for n in (0, 1))
        strips.append(gate[np.ix_(rows, columns)].ravel())
    names = [f"block {number}" for number in range(1, len(strips) + 1)]
    strip = figures.heatmap(cells_ms, names, np.array(strips), colorscale=figures.BLUES, zmin=0, zmax=1)
    return [Panel("Attention: darker is more", [strip], 26 * len(strips), {"autorange": "reversed"})]


def _evidence(task: CauseTask, pipeline: Pipeline, folded: np.ndarray, label: int, mains_hz: int) -> Panel:
    cycles = np.tile(folded.reshape(CYCLES, -1), (CYCLES, 1, 1))
    cycles[range(CYCLES), range(CYCLES)] = cycles[0, 0]  # so the first copy is the map as it was
    logits = pipeline.outputs(Examples([cycles.reshape(-1, *folded.shape)], {}, np.ones(CYCLES)))[0]
    leads = (logits[:, label] - np.delete(logits, label, axis=1).max(axis=1)) / task.temperature
    falls = (leads[0] - leads).astype(float).round(2)
    trace = {
        "type": "bar",
        "x": _times_ms(CYCLES, mains_hz, centred=True),
        "y": falls,
        "marker": {"color": [figures.RED if fall > 0 else figures.GREY for fall in falls]},
        "hoverinfo": "y",
        "showlegend": False,
    }
    return Panel(f"Each cycle's evidence for {words(task.classes[label])} (logits)", [trace], 90)


def _input_map(task: CauseTask, folded: np.ndarray, cells_ms: np.ndarray) -> Figure:
    channels = list(task.front.channels)
    rows = [index for index, name in enumerate(channels) if name not in ("month", "hour")]
    names = [words(name) for name in channels]
    first_power = channels.index("power")
    names[first_power : first_power + 2] = "active power", "reactive power"
    values = folded.reshape(CYCLES, -1, len(channels)).astype(int)
    change = (values - values[0]).reshape(-1, len(channels)).T[rows]
    scale = [[0, figures.BLUE], [0.5, "#fafbfc"], [1, figures.RED]]
    trace = figures.heatmap(cells_ms, [names[row] for row in rows], change, colorscale=scale, zmid=0)
    layout = {"xaxis": figures.axis(_TIME_TITLE), "yaxis": figures.axis(autorange="reversed", dtick=1)}
    return Figure(
        "",
        figures.plot([trace], 70 + 19 * len(rows), **layout),
        "Each channel of the map less its first, healthy cycle: red has risen and blue has fallen. The month "
        "and the hour are inputs too, and are not drawn.",
        wide=True,
    )
