"""One event explained: the ranked sections on the feeder's diagram, and each meter's waveforms."""

from typing import Any

import numpy as np

from edgefault.reference.disturbance import CHANNELS, CYCLE_FRAMES
from edgefault.report import figures
from edgefault.report.one_line import Drawn, Style, one_line
from edgefault.report.page import Block, Figure, Plot, Section, Share, Table, percent
from edgefault.report.scores import words
from edgefault.tasks.findings import Explanation
from edgefault.tasks.locate.meters import MeteredEvent
from edgefault.tasks.locate.records import prepare
from edgefault.tasks.locate.setup import Setup
from edgefault.tasks.locate.task import LocateTask
from edgefault.tasks.task import Pipeline

_RANKS = (Style("likeliest", "#c8321c", 10), Style("second", "#e8932b", 7), Style("third", "#f0cf63", 7))
_OTHER = Style("other sections", "#b6c0cb", 3)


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
    plots = waveforms(setup, recording, answer, 110)
    waves = [
        Figure(title, plot, wide=len(plots) % 2 == 1 and not n)
        for n, (title, plot) in enumerate(plots.items())
    ]
    return Explanation(verdict, tiles, [*sections, Section("Waveforms", waves)])


def waveforms(setup: Setup, event: MeteredEvent, answer: dict[str, Any], height_px: int) -> dict[str, Plot]:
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
        x = (span.start + np.arange(len(values))) / recording.rate_hz
        cycle = round(recording.rate_hz * CYCLE_FRAMES / prepared.signals[meter].rate_hz)
        panels = figures.three_phase(x, values, units, height_px)
        panels.append(figures.rms_change(x, values[:, 3:], cycle, units[1]))
        # Meters share no clock, so the onset is known on one recording's time axis only if it is alone.
        marks = {"onset": onset_s} if onset_s is not None and len(cut.triggers) == 1 else {}
        title = f"The meter at bus {setup.meter_names[meter]}" if event.is_own else "The record"
        plots[title] = figures.stacked(panels, "Seconds from the first sample", marks)
    return plots
