"""What the locate task's reports show."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

import numpy as np

from edgefault import progress
from edgefault.data.examples import Examples
from edgefault.reference.disturbance import CHANNELS, CYCLE_FRAMES, PRE_TRIGGER_FRAMES, RECORD_FRAMES
from edgefault.reference.locate.decision import CERTAIN, SURE_ENOUGH, TYPES, cascade
from edgefault.reference.network import run_network
from edgefault.report import figures
from edgefault.report.one_line import Drawn, Style, one_line
from edgefault.report.page import Block, Figure, Plot, Section, Share, Table, percent
from edgefault.report.scores import share, words
from edgefault.tasks.findings import MOST_MISTAKES, Evaluation, Explanation, Findings
from edgefault.tasks.locate import scoring
from edgefault.tasks.locate.meters import MeteredEvent
from edgefault.tasks.locate.records import prepare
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
_RANKS = (Style("likeliest", "#c8321c", 10), Style("second", "#e8932b", 7), Style("third", "#f0cf63", 7))
_OTHER = Style("other sections", "#b6c0cb", 3)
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
        noise=_noise(task, run),
        mistakes=_mistakes(setup, answers, wrong_type, wrong_section),
        mistakes_text=f"Of {len(truth):,} events, {int(wrong_type.sum()):,} got a wrong type, and "
        f"{int(wrong_section.sum()):,} did not have their section first."
        + " The surest of each kind are drawn."
        * bool((wrong_type | wrong_section).any()),
        examples=examples,
        outputs=outputs,
        truth=truth,
        wrong=wrong_type,
        embeddings=embeddings.reshape(len(truth), -1),
        colourings={"By the fault's distance from the substation": _distances(setup, section, truth)},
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
        cycles = meters[..., 3:].reshape(-1, CYCLE_FRAMES, len(setup.meter_names), 3)
        meter = int(np.ptp(cycles, axis=0).mean(axis=(0, 2)).argmax())  # whose currents change most
        times_ms = (np.arange(RECORD_FRAMES) - PRE_TRIGGER_FRAMES) * 1000 / setup.rate_hz
        panels = figures.three_phase(times_ms, meters[:, meter], ["V", "A"])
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
            iter(_waveforms(setup, events[row], given[row], 100).values())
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
            if key in found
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
    return Section("The feeder", blocks, "" if (truth >= 0).any() else "No event's label gives its section.")


def _distances(setup: Setup, sections: np.ndarray, types: np.ndarray) -> np.ndarray:
    feeder = setup.site.feeder
    depths = [len(feeder.path_to(line.start)) for line in feeder.lines]
    step = math.ceil((max(depths) + 1) / 5)
    names = [f"{depth // step * step + 1} to {(depth // step + 1) * step} sections" for depth in depths]
    return np.where(types > 0, np.array([*names, "section not known"], object)[sections], "not a fault")


def _noise(task: LocateTask, run: Evaluation) -> Section:
    from edgefault.simulate.feeder.sensors import NOISES

    found, effort = {}, max(_NOISE_EFFORT * run.effort, 0.002)
    progress.say("Simulating events in noise")
    with quiet():  # a bar for each would fill the screen
        for kind, level_db in product(NOISES, _NOISE_DB):
            found[kind, level_db] = task.evaluate_under(
                run.pipeline, f"{kind}:{level_db}", run.seed, effort, baseline=False
            )
    blocks = []
    for key in ("type_accuracy", "section_accuracy"):
        named = {kind: {float(db): found[kind, db][key] for db in _NOISE_DB} for kind in NOISES}
        blocks.append(
            Figure(_SCORES[key], figures.curves(named, "Noise level (dB); left is noisier", "Accuracy"))
        )
    return Section(
        "Noise",
        blocks,
        f"Simulated: {next(iter(found.values()))['events']:,} events for each point, with this noise on top "
        "of the test conditions. Only the Gaussian level is a true signal-to-noise ratio.",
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


def explain(
    task: LocateTask, pipeline: Pipeline, recording: MeteredEvent, answer: dict[str, Any]
) -> Explanation:
    setup, ranked = task.setup, answer["sections"]
    tiles = [("Type", words(answer["label"])), ("Confidence in the type", percent(answer["confidence"], 1))]
    verdict = "No fault was found."
    if answer["label"] != "normal":
        section = answer["section"] or "not given"
        tiles += [("Phases", answer["phases"]), ("Section", section), ("Onset", f"{answer['onset_s']:.4f} s")]
        place = (
            f"on section {section}" if answer["section_confidence"] else "on a section that it cannot name"
        )
        verdict = f"The model finds a fault, {words(answer['label'])}, {place}."
    sections = []
    if ranked:
        feeder = setup.site.feeder
        drawn = dict.fromkeys(feeder.sections, Drawn(_OTHER, detail="not among the likeliest"))
        rows = []
        for rank, (entry, style) in enumerate(zip(ranked, _RANKS, strict=False), 1):
            line, chance = (
                feeder.lines[feeder.sections.index(entry["section"])],
                percent(entry["confidence"], 1),
            )
            drawn[line.name] = Drawn(style, chance, f"ranked {rank}, at {percent(entry['confidence'])}")
            rows.append(
                [
                    rank,
                    line.name,
                    feeder.buses[line.start],
                    feeder.buses[line.end],
                    Share(entry["confidence"]),
                ]
            )
        diagram = one_line(feeder, setup.site.meters, [*_RANKS, _OTHER], drawn)
        blocks: list[Block] = [
            Figure(f"{feeder.name}, with its ties {task.ties}", diagram, wide=True),
            Table("", ["Rank", "Section", "From bus", "To bus", "Confidence"], rows, wide=True),
        ]
        sections.append(Section("Ranked sections", blocks))
    plots = _waveforms(setup, recording, answer, 130)
    waves = [
        Figure(title, plot, wide=len(plots) % 2 == 1 and not n)
        for n, (title, plot) in enumerate(plots.items())
    ]
    return Explanation(verdict, tiles, [*sections, Section("Waveforms", waves)])


def _waveforms(setup: Setup, event: MeteredEvent, answer: dict[str, Any], height_px: int) -> dict[str, Plot]:
    """Each meter's recording as it was read, around the disturbance that the answer is about."""
    prepared = prepare(setup, event)
    cut, onset_s = prepared.strongest(), answer["onset_s"]

    def times_s(triggers: dict[int, int]) -> dict[int, float]:
        return {meter: frame / prepared.signals[meter].rate_hz for meter, frame in triggers.items()}

    if onset_s is not None:
        cut = min(
            prepared.cuts, key=lambda cut: min(abs(at_s - onset_s) for at_s in times_s(cut.triggers).values())
        )
    plots = {}
    for meter, at_s in sorted(times_s(cut.triggers).items()):
        recording = event.recordings[meter]
        span = slice(*(max(round((at_s + offset_s) * recording.rate_hz), 0) for offset_s in (-0.07, 0.13)))
        values = np.column_stack([recording.signal(role, need_scale=False)[span] for role in CHANNELS])
        units = [
            unit if recording.si_per_unit(recording.channel(role), role) else "as stored"
            for role, unit in (("va", "V"), ("ia", "A"))
        ]
        panels = figures.three_phase(
            (span.start + np.arange(len(values))) / recording.rate_hz, values, units, height_px
        )
        # Meters share no clock, so the onset is known on one recording's time axis only if it is alone.
        marks = {"onset": onset_s} if onset_s is not None and len(cut.triggers) == 1 else {}
        title = f"The meter at bus {setup.meter_names[meter]}" if event.is_own else "The record"
        plots[title] = figures.stacked(panels, "Seconds from the first sample", marks)
    return plots
