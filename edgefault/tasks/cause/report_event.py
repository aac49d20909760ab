"""One record explained: the causes' odds, the attention map and each cycle's evidence."""

from dataclasses import replace
from typing import Any

import numpy as np

from edgefault.data import Recording
from edgefault.data.examples import Examples
from edgefault.reference.cause.window import CYCLES, CYCLES_BEFORE, POINTS, Window, window_of
from edgefault.report import figures
from edgefault.report.figures import Panel
from edgefault.report.page import Block, Figure, Section, percent
from edgefault.report.scores import words
from edgefault.tasks.cause.records import cut_recording
from edgefault.tasks.cause.task import CauseTask
from edgefault.tasks.findings import Explanation
from edgefault.tasks.task import Pipeline

_PEAK = 1024  # of a healthy phase, in a window
TIME_TITLE = "Milliseconds from the onset"


def explain(task: CauseTask, pipeline: Pipeline, recording: Recording, answer: dict[str, Any]) -> Explanation:
    cut = cut_recording(recording)
    window = window_of(cut.record)
    folded = task.front.map_of(window)
    tiles = [("Cause", words(answer["label"]))]
    if "probabilities" not in answer:
        plot = figures.stacked(waves(window, cut.mains_hz, 150), "Milliseconds")
        return Explanation("No cause is given.", tiles, [Section("Waveforms", [Figure("", plot, wide=True)])])

    ranked = sorted(answer["probabilities"].items(), key=lambda pair: -pair[1])
    likeliest = answer.get("likeliest", answer["label"])
    names, shares = [words(name) for name, _ in ranked], [share for _, share in ranked]
    colours = [figures.RED if name == likeliest else figures.GREY for name, _ in ranked]
    chances = figures.bars(names, shares, [percent(share, 1) for share in shares], colours, "")
    chances["layout"]["xaxis"] |= {"tickformat": ".0%", "range": [0, 1.08]}

    cells_ms = _times_ms(folded.shape[0] * folded.shape[1], cut.mains_hz, centred=True)
    panels = [
        *waves(window, cut.mains_hz, 140),
        *_attention(pipeline, folded, cells_ms),
        _evidence(task, pipeline, folded, task.classes.index(likeliest), cut.mains_hz),
    ]
    caption = (
        "Attention is the gate of each block's CBAM, from 0 (shut) to 1 (open), unfolded in time; an even "
        "strip weighs every moment alike. The bars test what mattered: each is how far the likeliest class's "
        "lead falls when that cycle is replaced by the first, healthy one."
    )
    blocks: list[Block] = [Figure("", figures.stacked(panels, TIME_TITLE, {"onset": 0}), caption, wide=True)]
    verdict = f"The likeliest cause is {words(likeliest)}"
    if "likeliest" in answer:
        verdict += f", but the model answers only from a confidence of {task.least_confidence:.0%}"
    return Explanation(
        f"{verdict}.",
        [*tiles, ("Confidence", percent(answer["confidence"], 1)), ("Onset", f"{answer['onset_s']:.4f} s")],
        [
            Section("Each cause's probability", [Figure("", chances, wide=True)]),
            Section("Waveforms and attention map", blocks),
            Section("The network's input", [_input_map(task, folded, cells_ms)]),
        ],
    )


def _times_ms(count: int, mains_hz: int, *, centred: bool = False) -> np.ndarray:
    return ((np.arange(count) + centred / 2) * CYCLES / count - CYCLES_BEFORE) * 1000 / mains_hz


def waves(window: Window, mains_hz: int, height_px: int = 100) -> list[Panel]:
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
    layout = {"xaxis": figures.axis(TIME_TITLE), "yaxis": figures.axis(autorange="reversed", dtick=1)}
    return Figure(
        "",
        figures.plot([trace], 70 + 19 * len(rows), **layout),
        "Each channel of the map less its first, healthy cycle: red has risen and blue has fallen. The month "
        "and the hour are inputs too, and are not drawn.",
        wide=True,
    )
