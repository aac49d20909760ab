"""The parts of an evaluation's page that are alike for every task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgefault.report import figures
from edgefault.report.page import Block, Figure, Share, Table, percent

_LEAST_FOR_TSNE = 5
_MOST_DOTS = 1500


@dataclass(frozen=True)
class Choice:
    """The output on which the float and int8 networks are compared, row by row."""

    noun: str
    output: int
    truth: np.ndarray
    """Below zero where it is not known."""


@dataclass(frozen=True)
class View:
    """One t-SNE plot. Views that share `embeddings` share a layout."""

    title: str
    embeddings: np.ndarray
    names: np.ndarray
    order: Sequence[str]
    """Of the names, in the legend."""
    wrong: np.ndarray


def words(name: str) -> str:
    """A snake_case name, for reading."""
    return name.replace("_", " ")


def class_view(
    title: str, embeddings: np.ndarray, classes: Sequence[str], labels: np.ndarray, wrong: np.ndarray
) -> View:
    names = [words(name) for name in classes]
    return View(title, embeddings, np.array(names, object)[labels], names, wrong)


def share(value: float | None, *, is_fault: bool = False) -> Share | None:
    return None if value is None else Share(float(value), is_fault)


def class_blocks(scores: Mapping[str, Any], unit: str) -> list[Block]:
    counts, classes = np.array(scores["confusion"]), [words(name) for name in scores["classes"]]
    rows = []
    for name, right, true, called in zip(
        classes, counts.diagonal(), counts.sum(1), counts.sum(0), strict=True
    ):
        parts = ((right, true), (right, called), (2 * right, true + called))
        rows.append([name, int(true), *(Share(part / whole) if whole else None for part, whole in parts)])
    is_wide = len(classes) > 8
    return [
        Figure("Confusion matrix", figures.confusion(counts, classes), f"Counts of {unit}.", is_wide),
        Table(
            "Each class",
            ["Class", unit.capitalize(), "Recall", "Precision", "F1"],
            rows,
            "Recall: the share of the class found. Precision: the share of its answers that are right.",
            is_wide,
        ),
    ]


def quantisation_blocks(
    scores: Sequence[Mapping[str, Any]], outputs: Sequence[list[np.ndarray]], choice: Choice, unit: str
) -> list[Block]:
    """`scores` and `outputs` are the float network's, then the int8 one's, on the same examples."""
    floating, exact = scores
    names = [
        name
        for name in exact
        if name.endswith(("accuracy", "macro_f1")) and None not in (exact[name], floating[name])
    ]
    rows = [
        [
            words(name)
            .capitalize()
            .replace("f1", "F1")
            .replace("Top3", "Top-3")
            .replace("Group", "Incident"),
            percent(floating[name]),
            percent(exact[name]),
            f"{100 * (exact[name] - floating[name]):+.2f}",
        ]
        for name in names
    ]
    is_known = choice.truth >= 0
    logits, truth = [each[choice.output][is_known] for each in outputs], choice.truth[is_known]
    differ = logits[0].argmax(axis=1) != logits[1].argmax(axis=1)
    is_true = np.eye(logits[0].shape[1], dtype=bool)[truth]
    x, y = (each[is_true] - np.where(is_true, -np.inf, each).max(axis=1) for each in logits)
    alike = np.random.default_rng(0).permutation(np.flatnonzero(~differ))[:_MOST_DOTS]
    apart = np.flatnonzero(differ)[:_MOST_DOTS]
    span = np.array([min(x.min(), 0), max(x.max(), 0)])
    traces = [
        figures.line(span, span, "equal", figures.GREY, hoverinfo="skip"),
        figures.dots(
            x[alike], y[alike], f"same {choice.noun}", {"color": figures.BLUE, "size": 4, "opacity": 0.45}
        ),
        figures.dots(
            x[apart], y[apart], f"another {choice.noun}", {"color": figures.RED, "size": 4, "opacity": 0.7}
        ),
    ]
    return [
        Table(
            "Scores",
            ["", "Float", "Int8", "Change, in points"],
            rows,
            f"The two choose a different {choice.noun} for {int(differ.sum()):,} of {len(truth):,} {unit}.",
        ),
        Figure(
            f"The true {choice.noun}'s lead over the next, in logits",
            figures.plot(traces, 320, xaxis=figures.axis("Float"), yaxis=figures.axis("Int8")),
            "Above zero, the network is right. On the diagonal, the two agree.",
        ),
    ]


def tsne_blocks(views: Sequence[View], rows: np.ndarray) -> list[Block]:
    """Of those rows. A view with too little to draw is left out."""
    from sklearn.manifold import TSNE

    tsne = TSNE(perplexity=min(30, (len(rows) - 1) / 3), max_iter=500, random_state=0)
    shared = {id(view.embeddings): view.embeddings[rows].astype(np.float32) for view in views}
    spots = {
        key: tsne.fit_transform(values).round(2)
        for key, values in shared.items()
        if len(np.unique(values, axis=0)) >= _LEAST_FOR_TSNE
    }
    return [
        Figure(
            view.title,
            figures.clusters(spots[id(view.embeddings)], view.names[rows], view.order, view.wrong[rows]),
            wide=len(views) == 1,
        )
        for view in views
        if id(view.embeddings) in spots
    ]
