import json
from pathlib import Path
from typing import Annotated, Any

import typer

from edgefault.cli import common
from edgefault.errors import InputError


def command(
    task: common.TaskName,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", help="The model file to write.")],
    data: common.DataSources = None,
    model_rate_hz: common.ModelRate = None,
    mains_hz: common.Mains = None,
    mains_v: Annotated[
        int | None, typer.Option(metavar="V", help="Arc: 230 or 120, for the break times.")
    ] = None,
    size: Annotated[str | None, typer.Option(metavar="compact|paper", help="The network's size.")] = None,
    feeder: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Locate: the feeder, by name or as a file.")
    ] = None,
    meters: Annotated[
        str | None, typer.Option(metavar="BUS,BUS,...", help="Locate: the buses that have meters.")
    ] = None,
    ties: Annotated[
        str | None, typer.Option(metavar="open|closed", help="Locate: the state of the tie switches.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Any other setting of the task. Repeatable."),
    ] = None,
    start_from: Annotated[
        str | None, typer.Option("--from", metavar="MODEL", help="Fine-tune this model, with its settings.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(metavar="N", help="Cause: folds of grouped cross-validation. 5 by default.")
    ] = None,
    max_ms: Annotated[
        float | None, typer.Option(metavar="MS", help="Budget: estimated time a decision.")
    ] = None,
    max_flash_kb: Annotated[
        float | None, typer.Option(metavar="KB", help="Budget: the pipeline's flash.")
    ] = None,
    max_ram_kb: Annotated[
        float | None, typer.Option(metavar="KB", help="Budget: the pipeline's RAM.")
    ] = None,
    max_weights_kb: Annotated[
        float | None, typer.Option(metavar="KB", help="Budget: weights and biases.")
    ] = None,
    seed: common.Seed = 0,
    effort: common.Effort = 1.0,
    rate: common.Rate = None,
    channels: common.Channels = None,
    scale: common.Scale = None,
    skip_unusable: common.SkipUnusable = False,
    resume: Annotated[
        bool, typer.Option(help="Keep checkpoints, and go on from those of an interrupted fit.")
    ] = True,
    as_json: common.AsJson = False,
) -> None:
    """Train, prune and quantise a model."""
    from edgefault.api.fit import fit
    from edgefault.files import check_writable
    from edgefault.resume import resuming

    check_writable(output)
    options = common.given(model_rate_hz=model_rate_hz, mains_hz=mains_hz, mains_v=mains_v, size=size)
    options |= common.given(feeder=feeder, meters=meters and _split(meters), ties=ties)
    options |= _settings(task, assignments) if assignments else {}
    options |= common.given(rate_hz=rate, channels=channels, scale=scale, start_from=start_from, folds=folds)
    sizes_kb = common.given(flash_bytes=max_flash_kb, ram_bytes=max_ram_kb, weight_bytes=max_weights_kb)
    budget = common.given(time_ms=max_ms) | {name: kb * 1024 for name, kb in sizes_kb.items()}
    options |= {"budget": budget} if budget else {}
    with resuming(resume):  # so that the checkpoints outlive a failed save
        model = fit(
            task, data, seed=seed, effort=effort, skip_unusable=skip_unusable, resume=resume, **options
        )
        model.save(output)
    scores = model.scores
    summary = (
        _describe_folds(scores)
        if "folds" in scores
        else common.describe_scores(scores, model.identity["data"])
    )
    cost = common.given(cost=model.training.get("cost"))
    counted = [f"  {name:24}{value:8g}" for name, value in cost.get("cost", {}).items()]
    heading = ["Cost, counted in an emulator; the time is estimated:"] if cost else []
    text = "\n".join([summary, *heading, *counted, f"Saved {output}"])
    common.show({"model": str(output), **model.identity, **scores, **cost}, as_json, text)


def _describe_folds(scores: dict[str, Any]) -> str:
    def with_interval(found: dict[str, Any], name: str) -> str:
        low, high = found["intervals"][name]
        return f"{found[name]:6.1%} ({low:.0%} to {high:.0%})"

    both = (scores, scores["forest"])
    rows = [
        ("", "int8 network", "random forest"),
        *(
            (title, *(with_interval(found, name) for found in both))
            for title, name in (
                ("accuracy per group", "group_accuracy"),
                ("accuracy per record", "accuracy"),
                ("macro F1", "macro_f1"),
            )
        ),
        *(
            (f"recall of {name}", *(f"{found['recall'][name]:6.1%}" for found in both))
            for name in scores["recall"]
        ),
    ]
    width = max(len(row[0]) for row in rows)
    heading = (
        f"Scores on recorded data: {scores['records']} records in {scores['groups']} groups, "
        f"{scores['folds']} grouped folds, 95% intervals. The saved model has learnt from them all."
    )
    return "\n".join([heading, *(f"  {title:{width}}  {ours:24}{forest}" for title, ours, forest in rows)])


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _settings(task: str, assignments: list[str]) -> dict[str, Any]:
    """Each value is read as the kind of value that the setting has by default."""
    from edgefault.tasks import make_task

    defaults, settings = vars(make_task(task, {})), {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        name = name.replace("-", "_")
        if not equals or name not in defaults:
            raise InputError(f"--set {assignment}: give NAME=VALUE, with one of {', '.join(defaults)}.")
        default = defaults[name]
        try:
            value = json.loads(text.lower()) if isinstance(default, bool | int | float) else text
        except ValueError:
            value = text
        if isinstance(default, bool) != isinstance(value, bool) or (
            isinstance(default, int | float) and not isinstance(value, int | float)
        ):
            wanted = "true or false" if isinstance(default, bool) else "a number"
            raise InputError(f"--set {assignment}: {name} must be {wanted}.")
        settings[name] = _split(text) if isinstance(default, list | tuple) else value
    return settings
