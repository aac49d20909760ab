"""The parts of an evaluation's page that are alike for every task."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edgefault.report import figures
from edgefault.report.page import Block, Figure, Share, Table, percent

_LEAST_FOR_TSNE = 5
_MOST_DOTS = 1500


def words(name: str) -> str:
    """One of our own snake_case names, for reading."""
    return name.replace("_", " ").replace("macro f1", "macro F1").replace("top3", "top-3")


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
    scores: Sequence[Mapping[str, Any]], logits: Sequence[np.ndarray], truth: np.ndarray, unit: str
) -> list[Block]:
    """`scores` and `logits` are the float network's, then the int8 one's, on the same examples."""
    floating, exact = scores
    names = [
        name
        for name in exact
        if name.endswith(("accuracy", "macro_f1")) and None not in (exact[name], floating[name])
    ]
    rows = [
        [
            words(name).capitalize().replace("f1", "F1"),
            percent(floating[name]),
            percent(exact[name]),
            f"{100 * (exact[name] - floating[name]):+.2f}",
        ]
        for name in names
    ]
    differ = logits[0].argmax(axis=1) != logits[1].argmax(axis=1)
    is_true = np.eye(logits[0].shape[1], dtype=bool)[truth]
    x, y = (each[is_true] - np.where(is_true, -np.inf, each).max(axis=1) for each in logits)
    alike = np.random.default_rng(0).permutation(np.flatnonzero(~differ))[:_MOST_DOTS]
    span = np.array([x.min(), x.max()])
    traces = [
        figures.line(span, span, "equal", figures.GREY, hoverinfo="skip"),
        figures.dots(x[alike], y[alike], "same class", {"color": figures.BLUE, "size": 4, "opacity": 0.45}),
        figures.dots(
            x[differ][:_MOST_DOTS], y[differ][:_MOST_DOTS], "another class", {"color": figures.RED, "size": 6}
        ),
    ]
    return [
        Table(
            "Scores",
            ["", "Float", "Int8", "Change, in points"],
            rows,
            f"The two networks choose different classes for {int(differ.sum()):,} of {len(truth):,} {unit}.",
        ),
        Figure(
            "The true class's lead over the next, in logits",
            figures.plot(traces, 320, xaxis=figures.axis("Float"), yaxis=figures.axis("Int8")),
            "Above zero, the answer is right. On the diagonal, the two networks agree.",
        ),
    ]


def tsne_blocks(
    embeddings: np.ndarray, colourings: Mapping[str, np.ndarray], classes: Sequence[str], wrong: np.ndarray
) -> list[Block]:
    """None if there is too little to draw. A colouring gives each row a name."""
    from sklearn.manifold import TSNE

    if len(np.unique(embeddings, axis=0)) < _LEAST_FOR_TSNE:
        return []
    tsne = TSNE(perplexity=min(30, (len(embeddings) - 1) / 3), max_iter=500, random_state=0)
    spots = tsne.fit_transform(embeddings.astype(np.float32)).round(2)
    blocks: list[Block] = []
    for title, names in colourings.items():
        order = (
            list(classes)
            if set(names) <= set(classes)
            else sorted(set(names), key=lambda n: (len(n) * n[:1].isdigit(), n))
        )
        blocks.append(Figure(title, figures.clusters(spots, names, order, wrong), wide=len(colourings) == 1))
    return blocks
