"""What a model remembers of its embeddings: prototypes and hulls, in the network's int8 units."""

from typing import Any

import numpy as np

from edgefault.reference.arc.score import POINTS, arc_points, points, squared_distances
from edgefault.tasks.arc.scoring import CLASSES

Prototypes = dict[str, dict[str, list[int]]]
"""By class, then by load."""

# The normal hull is cut out of the arc hull, so arcs that look normal would be lost to a generous one.
HULL_SHARES = {"normal": 0.95, "arc": 0.99}


def mean_prototypes(embeddings: np.ndarray, targets: dict[str, np.ndarray]) -> Prototypes:
    """The paper's Eq. 13, for each class and load."""
    found: Prototypes = {}
    for number, name in enumerate(CLASSES):
        ours, loads = embeddings[targets["label"] == number], targets["load"][targets["label"] == number]
        found[name] = {
            load: np.rint(ours[loads == load].mean(axis=0)).astype(int).tolist()
            for load in sorted(set(loads))
        }
    return found


def spread_of(embeddings: np.ndarray) -> dict[str, Any]:
    covariance = np.cov(embeddings.T, bias=True)
    return {"mean": embeddings.mean(axis=0).round(2).tolist(), "covariance": covariance.round(2).tolist()}


def fit_hulls(embeddings: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    """Each class's vertices, its `planes`, and the `logits` of each number of points in the arc region."""
    from sklearn.linear_model import LogisticRegression

    from edgefault.tasks.arc.hulls import approximate_hull, planes

    vertices = {
        name: approximate_hull(points(embeddings[labels == number]).reshape(-1, 3), HULL_SHARES[name]).round(
            2
        )
        for number, name in enumerate(CLASSES)
    }
    faces = {name: planes(corners) for name, corners in vertices.items()}
    counts = arc_points(faces["arc"], faces["normal"], embeddings)
    logits = (
        LogisticRegression().fit(counts[:, None], labels).decision_function(np.arange(POINTS + 1)[:, None])
    )
    return {
        **{name: corners.tolist() for name, corners in vertices.items()},
        "planes": {name: rows.tolist() for name, rows in faces.items()},
        "logits": logits.round(3).tolist(),
    }


def nearest(prototypes: Prototypes, embedding: np.ndarray, count: int) -> list[dict[str, Any]]:
    known = [(label, load, values) for label, loads in prototypes.items() for load, values in loads.items()]
    centres = np.array([values for _, _, values in known])
    distances = np.sqrt(squared_distances(np.asarray(embedding)[None], centres)[0])
    return [
        {"label": known[index][0], "load": known[index][1], "distance": float(distances[index])}
        for index in np.argsort(distances)[:count]
    ]
