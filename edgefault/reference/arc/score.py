"""From the network's outputs to a window's score. Twin of `core/arc/arc_score.c`.

A score is a logit, in the int8 steps of the network's own. With hulls it comes from the number of the
window's 32 points that lie inside the arc hull and outside the normal one. Either way, a window is normal
if it is close to a prototype that `adapt` has added, and on its side of the plane that parts it from arcs.
"""

from dataclasses import dataclass

import numpy as np

BRANCHES = 3
POINTS = 32
MOST_SCORE = 255


@dataclass(frozen=True)
class Scorer:
    arc_planes: np.ndarray
    """A row (a, b, c, d) for each face: ax + by + cz + d is above 0 outside. Without rows, logits decide."""
    normal_planes: np.ndarray
    hull_scores: np.ndarray
    """For each number of points, from 0."""
    accepted: np.ndarray
    """A row of embeddings for each added prototype."""
    reaches: np.ndarray
    """Their squared radii."""
    partings: np.ndarray
    """Their planes: a weight for each value, then an offset. The sum is above 0 on the arcs' side."""

    def scores(self, margins: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
        if len(self.arc_planes):
            margins = self.hull_scores[arc_points(self.arc_planes, self.normal_planes, embeddings)]
        is_near = squared_distances(embeddings, self.accepted) <= self.reaches
        is_accepted = (is_near & (embeddings @ self.partings[:, :-1].T + self.partings[:, -1] <= 0)).any(
            axis=1
        )
        return np.where(is_accepted, np.minimum(margins, 0), margins)


def points(embeddings: np.ndarray) -> np.ndarray:
    """The paper's Eq. 12: point k is the k-th value of the time, spectrum and rate embeddings."""
    embeddings = np.asarray(embeddings)
    return embeddings.reshape(*embeddings.shape[:-1], BRANCHES, POINTS).swapaxes(-1, -2)


def inside(planes: np.ndarray, spots: np.ndarray) -> np.ndarray:
    return (spots @ planes[:, :3].T + planes[:, 3] <= 0).all(axis=-1)


def arc_points(arc_planes: np.ndarray, normal_planes: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
    spots = points(embeddings)
    return (inside(arc_planes, spots) & ~inside(normal_planes, spots)).sum(axis=-1)


def squared_distances(embeddings: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """A row for each embedding, and a column for each centre. Doubles hold these integers exactly."""
    ours, theirs = np.asarray(embeddings, float), np.asarray(centres, float)
    return np.square(ours).sum(axis=1)[:, None] - 2 * ours @ theirs.T + np.square(theirs).sum(axis=1)
