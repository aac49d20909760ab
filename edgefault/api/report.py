"""The page of an evaluation, and the page of one prediction."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from edgefault.data import Labelled, Recording
from edgefault.progress import say
from edgefault.report.page import Page, Section, Table, percent, write_page
from edgefault.report.scores import class_blocks, quantisation_blocks, tsne_blocks, words
from edgefault.tasks.findings import Evaluation, Findings, explain, findings

if TYPE_CHECKING:
    from edgefault.api.model import Model

_TSNE_POINTS = 900
_ORIGINS = {
    "simulated": "simulated data",
    "recorded": "recorded data",
    "mixed": "simulated and recorded data",
}
_UNITS = {"hz": "Hz", "v": "V", "a": "A", "s": "s"}
_FACTS = {"adc_bits": "ADC bits", "anti_alias": "Anti-alias filter", "meters": "Metered buses"}


def write_evaluation(model: "Model", run: Evaluation, sources: list[str], path: Path) -> None:
    """The run's recordings have been read already, from `sources`."""
    found = findings(run)
    sections = [
        Section("Data", [_tested_on(run, sources, found), _trained_on(model), _made_for(model)]),
        Section("Scores", [*class_blocks(run.scores, found.unit), *found.score_blocks]),
        *found.sections,
        found.noise,
        _quantisation(model, found),
        _tsne(run, found),
        Section("Worst mistakes", found.mistakes, found.mistakes_text),
        _cost(model, found.decision_s),
    ]
    warnings = list(found.warnings)
    if not run.data.recorded:
        warnings.append("Every score here is from a simulator. Test on recordings before relying on it.")
    counts = zip(run.scores["classes"], np.sum(run.scores["confusion"], axis=1), strict=True)
    if untested := [words(name) for name, count in counts if not count]:
        warnings.append(f"Not in the tested data, and so not in the accuracy: {', '.join(untested)}.")
    if again := sorted(set(sources) & set(model.learnt_from)):
        warning = f"The model was fitted to {', '.join(again)}. If that is this data, the scores flatter."
        if held_out := _held_out(model):
            warning += f" On data that it had not seen, its accuracy was {held_out}."
        warnings.append(warning)
    page = Page(
        f"Evaluation of the {model.task} model",
        [found.method],
        sections,
        [f"Tested on {_ORIGINS[run.data.origin]}", *_badges(model)],
        found.tiles,
        warnings,
    )
    write_page(path, page)


def write_prediction(model: "Model", recording: Any, answer: dict[str, Any], path: Path) -> None:
    told = explain(model.pipeline, recording, answer)
    parts = list(recording.recordings.values()) if hasattr(recording, "recordings") else [recording]
    page = Page(
        Path(recording.name).name,
        [told.verdict],
        [
            *told.sections,
            Section("Data and model", [_read_from(parts), _trained_on(model), _made_for(model, wide=False)]),
        ],
        _badges(model),
        told.tiles,
        [*told.warnings, *filter(None, [answer.get("note")])],
    )
    write_page(path, page)


def _badges(model: "Model") -> list[str]:
    return [f"Trained on {_ORIGINS[model.training['data']]}", f"{model.task} model {model.identity['hash']}"]


def _read_from(recordings: list[Recording]) -> Table:
    head = ["Recording", "Station", "Rate", "Length", "Start", "Notes"]
    columns = zip(head, *map(_described, recordings), strict=True)
    filled, *rows = zip(*(column for column in columns if any(column[1:])), strict=True)
    return Table("Read from", filled, rows, wide=True)


def _described(recording: Recording) -> list[str]:
    start = f"{recording.start_time:%Y-%m-%d %H:%M:%S}" if recording.start_time else ""
    size = [f"{recording.rate_hz:,g} Hz", f"{recording.duration_s:.4g} s"]
    return [recording.name, recording.station, *size, start, " ".join(recording.notes)]


def _tested_on(run: Evaluation, sources: list[str], found: Findings) -> Table:
    rows: list[tuple[str, Any]] = [
        ("Origin", _ORIGINS[run.data.origin]),
        (f"{found.unit.capitalize()} scored", int(np.sum(run.scores["confusion"]))),
    ]
    if run.data.recorded:
        items: list[Labelled] = run.data.recorded
        rates = sorted({round(item.recording.rate_hz) for item in items})
        labels = Counter(item.label for item in items)
        rows += [
            ("Sources", ", ".join(sources)),
            (
                "Recordings read",
                f"{len(items):,}, {sum(item.recording.duration_s for item in items):,.1f} s in all",
            ),
            ("Labels", ", ".join(f"{label} ({count:,})" for label, count in labels.most_common())),
            ("Sample rate", f"{rates[0]:,} to {rates[-1]:,} Hz" if rates[1:] else f"{rates[0]:,} Hz"),
        ]
        if run.data.reading.get("skip_unusable"):
            rows.append(("Unusable recordings", "left out of the scores, if there were any"))
        if any("simulated" in item.recording.station for item in items):
            rows.append(("Caution", "Some of these files say that they were simulated."))
    if run.data.simulated:
        rows.append(("Simulated conditions", run.conditions or "the usual test conditions"))
    return Table("Tested on", [], [*rows, ("Seed", str(run.seed)), ("Effort", f"{run.effort:g}")])


def _held_out(model: "Model") -> str:
    scores = model.scores
    if "accuracy" not in scores:
        return ""
    method = f"in {scores['folds']} folds" if "folds" in scores else "on its test split"
    return f"{percent(scores['accuracy'])}, {method}"


def _trained_on(model: "Model") -> Table:
    training = model.training
    rows = [("Origin", _ORIGINS[training["data"]])]
    if training["sources"]:
        rows.append(("Sources", ", ".join(training["sources"])))
    if start := training.get("started_from"):
        rows.append(("Started from", f"model {start['hash']}, trained on {_ORIGINS[start['data']]}"))
    if adapted := training.get("adapted_to"):
        rows.append(("Adapted to", ", ".join(adapted)))
    if held_out := _held_out(model):
        rows.append(("Accuracy when fitted", held_out))
    rows += [("Seed", str(training["seed"])), ("Effort", f"{training['effort']:g}")]
    return Table("Trained on", [], [*rows, ("Model hash", model.identity["hash"])])


def _made_for(model: "Model", *, wide: bool = True) -> Table:
    facts: dict[str, list[str]] = {}
    for key, value in model.specification.signal_specification().items():
        stem, _, suffix = key.rpartition("_")
        name, unit = (stem, _UNITS[suffix]) if suffix in _UNITS else (key, "")
        text = (
            ", ".join(value)
            if isinstance(value, list)
            else value
            if isinstance(value, str)
            else f"{value:,g}"
        )
        if value:
            facts.setdefault(_FACTS.get(name, words(name).capitalize()), []).append(f"{text} {unit}".strip())
    values = [", ".join(texts) for texts in facts.values()]
    if wide:
        return Table("Made for", list(facts), [values], wide=True)
    return Table("Made for", [], list(zip(facts, values, strict=True)))


def _quantisation(model: "Model", found: Findings) -> Section:
    say("Running the float network")
    network = model.to_keras()
    from edgefault.train.loop import predictor

    outputs = [predictor(network)(found.examples), found.outputs]
    scores = [model.specification.score(each, found.examples) for each in outputs]
    return Section(
        "Float against int8",
        quantisation_blocks(scores, outputs, found.choice, found.unit),
        "The pruned float network, and the int8 one that quantisation-aware training made of it, on the "
        f"same {len(found.examples):,} {found.unit}. Every other figure on this page is the int8 network's.",
    )


def _tsne(run: Evaluation, found: Findings) -> Section:
    say("Laying out the t-SNE")
    count = max(round(_TSNE_POINTS * min(run.effort, 4)), 300)
    rows = np.random.default_rng(run.seed).permutation(len(found.examples))[:count]
    blocks = tsne_blocks(found.views, rows)
    text = (
        f"How the network sees {len(rows):,} {found.unit}, drawn at random. Neighbours look alike to "
        "the network; the distances between clusters mean little."
    )
    return Section("t-SNE", blocks, text if blocks else f"There are too few different {found.unit} to draw.")


def _cost(model: "Model", decision_s: float | None) -> Section:
    from edgefault.api.budget import measure
    from edgefault.deploy.limits import FLASH_BYTES
    from edgefault.device.board import CPU_HZ

    graph = model.pipeline.graph
    network = [
        ("Weights", _kilobytes(graph.weight_bytes)),
        ("Multiplications", graph.macs),
        ("Operators", len(graph.operators)),
        ("The .tflite file", _kilobytes(len(model.tflite))),
    ]
    blocks = [Table("The int8 network", [], network)]
    if graph.weight_bytes > FLASH_BYTES:
        text = (
            f"The weights exceed the STM32H750's {FLASH_BYTES // 1024} KB of flash. It runs on the host only."
        )
        return Section("Cost on the chip", blocks, text)
    say("Counting instructions")
    cost = measure(model.specification, model.tflite)
    whole = [
        ("Instructions, counted", int(cost["instructions"])),
        ("Time, estimated", f"{cost['time_ms']:.3g} ms"),
        ("Flash", f"{_kilobytes(cost['flash_bytes'])} of {FLASH_BYTES // 1024} KB"),
        ("RAM, with the stack", _kilobytes(cost["ram_bytes"])),
    ]
    if decision_s:
        load = cost["time_ms"] / 1000 / decision_s
        whole.insert(
            2, ("CPU load, estimated", f"{load:.0%}, with a decision every {1000 * decision_s:.3g} ms")
        )
    return Section(
        "Cost on the chip",
        [Table("Front end, network and decision", [], whole), *blocks],
        "For one decision, the worst of a few, counted on an emulated Cortex-M7. The time assumes one "
        f"instruction a cycle at {CPU_HZ / 1e6:g} MHz; it was not measured on a chip. The application around "
        "the model is not included: edgefault profile gives that.",
    )


def _kilobytes(size: float) -> str:
    return f"{size / 1024:,.1f} KB"
