"""What the page of a locate model's evaluation shows."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from edgefault.data.examples import Examples
from edgefault.reference.disturbance import CHANNELS, CYCLE_FRAMES, PRE_TRIGGER_FRAMES, RECORD_FRAMES
from edgefault.reference.locate.decision import CERTAIN, SURE_ENOUGH, TYPES, cascade
from edgefault.reference.network import run_network
from edgefault.report import figures
from edgefault.report.one_line import Drawn, Style, one_line
from edgefault.report.page import Block, Figure, Plot, Section, Share, Table, percent
from edgefault.report.scores import Choice, View, class_view, share, words
from edgefault.tasks.findings import MOST_MISTAKES, Evaluation, Findings, in_noise
from edgefault.tasks.locate import scoring
from edgefault.tasks.locate.records import prepare
from edgefault.tasks.locate.report_event import waveforms
from edgefault.tasks.locate.setup import Setup
from edgefault.tasks.locate.task import LocateTask
from edgefault.tasks.task import Pipeline
from edgefault.train.quiet import quiet

_NOISE_DB, _NOISE_EFFORT = (5, 15, 25, 35), 0.04
_BANDS = {
    0.99: Style("99% or more", "#17589c"),
    0.95: Style("95 to 99%", "#6db1e6"),
    0.8: Style("80 to 95%", "#f0c443"),
    0.5: Style("50 to 80%", "#e8832b"),
    0.0: Style("under 50%", "#b8241a"),
}
_UNTESTED = Style("no faults tested", "#c9d0d8", 3)
_SCORES = {
    "type_accuracy": "Right type",
    "phase_accuracy": "Right phases",
    "section_accuracy": "Right section first",
    "top3_section_accuracy": "Right section in the top 3",
    "section_named_rate": "Sure enough to name a section",
    "wrong_section_rate": "Named a wrong section",
    "missed_fault_rate": "Faults called normal",
    "false_trip_rate": "Normal events called faults",
    "tree_type_accuracy": "Tree baseline: right type",
    "tree_section_accuracy": "Tree baseline: right section",
}
_FAULTS = ("wrong_section_rate", "missed_fault_rate", "false_trip_rate")


@dataclass(frozen=True)
class _Answers:
    """A row for each event, as the scores count it."""

    examples: Examples
    types: np.ndarray
    confidences: np.ndarray
    sections: np.ndarray
    """The likeliest, or -1."""
    section_confidences: np.ndarray
    is_named: np.ndarray
    """Whether that section was given as the answer."""
    draw: Callable[[int], tuple[str, Plot]]


def findings(task: LocateTask, run: Evaluation) -> Findings:
    setup, scores, graph = task.setup, run.scores, run.pipeline.graph
    answers = _recorded(task, run) if run.data.recorded else _simulated(task, run)
    examples = answers.examples
    truth, section = examples.targets["type"], examples.targets["section"]
    embedding = next(op.inputs[0] for op in graph.operators if op.output is graph.outputs[0])
    probe = Pipeline(task, replace(graph, outputs=(*graph.outputs, embedding)))
    *outputs, embeddings = probe.outputs(examples)
    wrong_type, wrong_section = answers.types != truth, (section >= 0) & (answers.sections != section)
    meters = "meters at buses" if setup.meter_names[1:] else "a meter at bus"
    return Findings(
        unit="events",
        method=f"{len(truth):,} events, for a model of {setup.site.feeder.name} with its ties {task.ties} "
        f"and {meters} {', '.join(setup.meter_names)}.",
        tiles=[
            (_SCORES[key], percent(scores[key]))
            for key in (
                "type_accuracy",
                "section_accuracy",
                "top3_section_accuracy",
                "section_named_rate",
                "wrong_section_rate",
                "missed_fault_rate",
            )
            if scores[key] is not None
        ],
        score_blocks=_score_blocks(scores),
        sections=[_accuracy_diagram(setup, section, answers.sections)],
        noise=_noise(run),
        mistakes=_mistakes(setup, answers, wrong_type, wrong_section),
        mistakes_text=f"Of {len(truth):,} events, {int(wrong_type.sum()):,} got a wrong type, and "
        f"{int(wrong_section.sum()):,} did not have their section first."
        + " The surest of each kind are drawn."
        * bool((wrong_type | wrong_section).any()),
        examples=examples,
        outputs=outputs,
        choice=Choice("section", 2, section) if (section >= 0).any() else Choice("type", 0, truth),
        views=[
            class_view("First stage: its logits, by true type", outputs[0], TYPES, truth, wrong_type),
            View(
                "Second stage: its embedding, by distance from the substation",
                embeddings.reshape(len(truth), -1),
                *_distances(setup, section, truth),
                wrong_section,
            ),
        ],
    )


def _simulated(task: LocateTask, run: Evaluation) -> _Answers:
    from edgefault.simulate.feeder.scenes import EVENTS_A_STATE
    from edgefault.simulate.household.draw import Draw
    from edgefault.tasks.locate import simulated
    from edgefault.tasks.locate.native_front import NativeFront

    setup, graph, examples = task.setup, run.pipeline.graph, run.pipeline.scored
    assert examples is not None
    targets, outputs = examples.targets, run_network(graph, examples.inputs)
    facts = targets["first_phase"], targets["complete"] > 0, targets["healthy_before"] > 0
    decisions, triggered = cascade(task.calibration_for(graph), outputs, *facts), targets["triggered"]
    conditions = simulated.named_conditions(run.conditions or "test", setup)

    def draw(row: int) -> tuple[str, Plot]:
        state, place = divmod(row, EVENTS_A_STATE)
        again = simulated.labelled_records(
            setup, NativeFront(setup), conditions, Draw(run.seed, simulated.EVALUATION, state)
        )
        record, _ = next(islice(again, place, None))
        meters = record.reshape(RECORD_FRAMES, -1, len(CHANNELS)) / setup.counts_per_unit
        meter = _most_changed(meters[..., 3:])
        times_ms = (np.arange(RECORD_FRAMES) - PRE_TRIGGER_FRAMES) * 1000 / setup.rate_hz
        panels = figures.three_phase(times_ms, meters[:, meter], ["V", "A"], 80)
        panels.append(figures.rms_change(times_ms, meters[:, meter, 3:], CYCLE_FRAMES, "A"))
        name = f"Simulated event {row}, at the meter at bus {setup.meter_names[meter]}."
        return name + " It triggered no meter." * (not triggered[row]), figures.stacked(
            panels, "Milliseconds from the trigger"
        )

    return _Answers(
        examples,
        np.where(triggered, decisions["type"], 0),
        np.where(triggered, decisions["confidence"] / CERTAIN, 1),
        np.where(triggered, outputs[2].argmax(axis=1), -1),
        triggered * decisions["section_confidences"][:, 0] / CERTAIN,
        scoring.named_sections(decisions, triggered) >= 0,
        draw,
    )


def _most_changed(currents: np.ndarray) -> int:
    """The meter whose RMS currents change most for their size. The floor keeps an idle one from winning."""
    rms = currents.reshape(-1, CYCLE_FRAMES, *currents.shape[1:]).std(axis=1)
    return int((np.ptp(rms, axis=0) / (rms[0] + 0.1 * rms[0].max() + 1)).max(axis=1).argmax())


def _recorded(task: LocateTask, run: Evaluation) -> _Answers:
    from edgefault.tasks.locate.labelled import read_events
    from edgefault.tasks.locate.native_front import NativeFront
    from edgefault.tasks.locate.simulated import as_examples

    setup, sections = task.setup, task.setup.site.feeder.sections
    with quiet():  # the evaluation has said which events it skips
        read = read_events(setup, run.data, lambda event: (event, task.predict(run.pipeline, event)))
    events, given = zip(*(pair for pair, _, _ in read), strict=True)
    records = ((prepare(setup, event).strongest().record, labels) for (event, _), labels, _ in read)

    def draw(row: int) -> tuple[str, Plot]:
        return f"{events[row].name}. {given[row]['note']}", next(
            iter(waveforms(setup, events[row], given[row], 80).values())
        )

    return _Answers(
        as_examples(NativeFront(setup), records),
        np.array([TYPES.index(each["label"]) for each in given]),
        np.array([each["confidence"] for each in given]),
        np.array(
            [sections.index(each["sections"][0]["section"]) if each["sections"] else -1 for each in given]
        ),
        np.array([each["sections"][0]["confidence"] if each["sections"] else 0 for each in given]),
        np.array([each["section_confidence"] is not None for each in given]),
        draw,
    )


def _score_blocks(scores: dict[str, Any]) -> list[Block]:
    def table(title: str, found: dict[str, Any]) -> Table:
        rows = [
            [name, share(found[key], is_fault=key in _FAULTS)]
            for key, name in _SCORES.items()
            if found.get(key) is not None
        ]
        caption = (
            f"A section is named from a confidence of {SURE_ENOUGH / CERTAIN:.0%}; else three are listed."
        )
        return Table(title, ["", "Share"], rows, caption)

    by_type = [[words(name), Share(value)] for name, value in scores["section_by_type"].items()]
    blocks: list[Block] = [table("Both stages", scores)]
    if by_type:
        blocks.append(Table("Sections, by the fault's type", ["Type", "Right section first"], by_type))
    if "simulated" in scores:
        blocks.append(
            table("Both stages on the simulated events, which the rest leaves out", scores["simulated"])
        )
    return blocks


def _accuracy_diagram(setup: Setup, truth: np.ndarray, called: np.ndarray) -> Section:
    if not (truth >= 0).any():
        return Section("The feeder", [], "No event's label gives its section, so none could be scored.")
    feeder, drawn, rows = setup.site.feeder, {}, []
    names = [*feeder.sections, "no section"]
    for index, name in enumerate(feeder.sections):
        answers = called[truth == index]
        if not len(answers):
            drawn[name] = Drawn(_UNTESTED, detail="no faults tested")
            continue
        right = float(np.mean(answers == index))
        style = next(style for least, style in _BANDS.items() if right >= least)
        drawn[name] = Drawn(style, f"{int(100 * right + 1e-9)}%", f"{right:.1%} of {len(answers):,} faults")
        if others := Counter(answers[answers != index].tolist()).most_common(2):
            rows.append(
                (
                    right,
                    name,
                    len(answers),
                    ", ".join(f"{names[other]} ({count:,})" for other, count in others),
                )
            )
    diagram = one_line(feeder, setup.site.meters, [*_BANDS.values(), _UNTESTED], drawn)
    caption = (
        "The share of each section's faults for which it was ranked first. The substation is on the left."
    )
    blocks: list[Block] = [Figure(f"Section accuracy on {feeder.name}", diagram, caption, wide=True)]
    if rows:
        weakest = [[name, count, Share(right), others] for right, name, count, others in sorted(rows)[:6]]
        head = ["Section", "Faults", "Ranked first", "Most often taken for"]
        blocks.append(Table("The weakest sections", head, weakest, wide=True))
    return Section("The feeder", blocks)


def _distances(setup: Setup, sections: np.ndarray, types: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """A name for each event, and the names' order."""
    feeder = setup.site.feeder
    depths = [len(feeder.path_to(line.start)) for line in feeder.lines]
    step = math.ceil((max(depths) + 1) / 5)
    names = [f"{band * step + 1} to {(band + 1) * step} sections" for band in range(5)]
    names += ["section not known", "not a fault"]
    bands = np.array([*(depth // step for depth in depths), -2])[sections]
    return np.array(names, object)[np.where(types > 0, bands, -1)], names


def _noise(run: Evaluation) -> Section:
    from edgefault.simulate.feeder.sensors import NOISES

    found = in_noise(run, NOISES, _NOISE_DB, max(_NOISE_EFFORT * run.effort, 0.002))
    events = found["gaussian"][_NOISE_DB[0]]["events"]
    blocks = []
    for key in ("type_accuracy", "section_accuracy"):
        named = {kind: {db: each[key] for db, each in levels.items()} for kind, levels in found.items()}
        blocks.append(
            Figure(_SCORES[key], figures.curves(named, "Noise level (dB); left is noisier", "Accuracy"))
        )
    return Section(
        "Noise",
        blocks,
        f"Simulated: {events:,} events for each point, with this noise on top "
        "of the test conditions. Only the Gaussian level is a true signal-to-noise ratio. So few give only "
        "the trend; --conditions gaussian:5 scores one point in full.",
    )


def _mistakes(
    setup: Setup, answers: _Answers, wrong_type: np.ndarray, wrong_section: np.ndarray
) -> list[Figure]:
    targets, names = answers.examples.targets, [*setup.site.feeder.sections, "none"]
    sections_sureness = answers.is_named + answers.section_confidences
    kinds = [
        np.flatnonzero(rows)[np.argsort(-sureness[rows], kind="stable")]
        for rows, sureness in (
            (wrong_type, answers.confidences),
            (wrong_section & ~wrong_type, sections_sureness),
        )
    ]
    kinds[0] = kinds[0][: max(MOST_MISTAKES // 2, MOST_MISTAKES - len(kinds[1]))]
    drawn = []
    for row in np.concatenate(kinds)[:MOST_MISTAKES].tolist():
        section, confidence = targets["section"][row], answers.section_confidences[row]
        title = words(TYPES[targets["type"][row]]).capitalize() + f" on {names[section]}" * int(section >= 0)
        if wrong_type[row]:
            title += f", answered {words(TYPES[answers.types[row]])}"
        elif confidence:
            verb = "placed" if answers.is_named[row] else "uncertain but likeliest"
            title += f", {verb} on {names[answers.sections[row]]} ({percent(confidence, 1)})"
        else:
            title += ", with no section named"
        name, plot = answers.draw(row)
        drawn.append(Figure(title, plot, name))
    return drawn
