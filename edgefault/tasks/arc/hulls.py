"""The paper's convex-hull approximation (section 4.3.1): few vertices, on the boundary of a class.

The paper leaves its "classification confidence" open. Here it is the logarithm of a Gaussian mixture's
density, and the boundary is the level that holds most of the class's points.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull
from sklearn.mixture import GaussianMixture

VERTICES = 16  # at most 28 faces, which the device tests for each point
MOST_POINTS = 6000
_COMPONENTS = 4
_ROUNDS = 20
_CORRECTIONS = 30
_CORRECTION_RATE = 0.5
_SETTLED_VOLUME = 0.002
_PLANE_SCALE = 4096


@dataclass(frozen=True)
class Boundary:
    mixture: Any
    level: float

    @classmethod
    def around(cls, spots: np.ndarray, share: float) -> "Boundary":
        # int8 points can lie in a plane; a step of spread keeps the region solid.
        mixture = GaussianMixture(_COMPONENTS, reg_covar=1.0, random_state=0).fit(spots)
        return cls(mixture, float(np.quantile(mixture.score_samples(spots), 1 - share)))

    def corrected(self, spots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Eq. 14 to 16: each point moved along the gradient to the boundary, and the outward normal there."""
        mixture = self.mixture
        for _ in range(_CORRECTIONS):
            pulls = np.einsum("kij,nkj->nki", mixture.precisions_, mixture.means_ - spots[:, None])
            gradients = np.einsum("nk,nki->ni", mixture.predict_proba(spots), pulls)
            slopes = np.linalg.norm(gradients, axis=1, keepdims=True) + 1e-9
            steps = _CORRECTION_RATE * (self.level - mixture.score_samples(spots)[:, None]) / slopes
            spots = spots + np.clip(steps, -8, 8) * gradients / slopes
        return spots, -gradients / slopes


def approximate_hull(spots: np.ndarray, share: float) -> np.ndarray:
    """The vertices of a hull of about that `share` of the points."""
    generator = np.random.default_rng(0)
    spots = generator.choice(spots, MOST_POINTS) + generator.uniform(-0.5, 0.5, (MOST_POINTS, 3))
    boundary = Boundary.around(spots, share)
    # A vertex can only ever move to a point beyond the boundary, so all those are corrected at once.
    outer = spots[boundary.mixture.score_samples(spots) <= boundary.level]
    corrected, normals = boundary.corrected(outer)
    vertices = corrected[generator.choice(len(outer), VERTICES, replace=False)]
    searched = np.ones((VERTICES, len(outer)), bool)
    volume = ConvexHull(vertices).volume
    for _ in range(_ROUNDS):
        before = volume
        for index, space in enumerate(searched):
            others = ConvexHull(np.delete(vertices, index, axis=0))
            if not space.any():
                continue
            best = np.flatnonzero(space)[_added_volumes(others, outer[space]).argmax()]
            if (grown := others.volume + _added_volumes(others, corrected[[best]])[0]) > volume:
                vertices[index], volume = corrected[best], grown
            space &= (outer - corrected[best]) @ normals[best] <= 0
        if volume - before < _SETTLED_VOLUME * before:
            break
    return vertices[ConvexHull(vertices).vertices]


def planes(vertices: Any) -> np.ndarray:
    """The hull's faces, in the device's integers."""
    return np.rint(ConvexHull(vertices).equations * _PLANE_SCALE).astype(np.int64)


def _added_volumes(hull: Any, spots: np.ndarray) -> np.ndarray:
    """A point adds a pyramid on each face that it sees."""
    a, b, c = hull.points[hull.simplices].swapaxes(0, 1)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    return np.maximum(spots @ hull.equations[:, :3].T + hull.equations[:, 3], 0) @ areas / 3
