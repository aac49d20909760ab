import numpy as np
import pytest
from scipy.spatial import ConvexHull

import edgefault
from edgefault.reference.arc.score import POINTS, arc_points, inside
from edgefault.tasks.arc.hulls import VERTICES, approximate_hull, planes
from edgefault.tasks.arc.prototypes import fit_hulls, nearest

MODEL = edgefault.load("arc")


def cloud(centre, count, seed=0):
    return np.rint(np.random.default_rng(seed).normal(centre, (12, 6, 9), (count, 3)))


def test_a_hull_of_few_vertices_holds_its_class_and_ignores_strays():
    spots = np.vstack([cloud(0, 5000), [[120, 120, 120], [-120, 100, -90]]])
    vertices = approximate_hull(spots, 0.99)
    assert len(vertices) <= VERTICES
    assert inside(planes(vertices), cloud(0, 2000, seed=1)).mean() > 0.85
    assert ConvexHull(vertices).volume < ConvexHull(spots).volume / 4


def test_the_overlap_with_the_normal_hull_is_cut_out_of_the_arc_hull():
    def embeddings(spots):
        return spots.reshape(-1, POINTS, 3).swapaxes(1, 2).reshape(-1, 3 * POINTS)

    both = np.vstack([cloud((-20, 0, 0), 100 * POINTS), cloud((20, 0, 0), 100 * POINTS)])
    hulls = fit_hulls(embeddings(both), np.repeat([0, 1], 100))
    arc, normal = (np.array(hulls["planes"][name]) for name in ("arc", "normal"))
    overlap, arc_only = (np.tile([x, 0, 0], (POINTS, 1)) for x in (0, 25))
    assert inside(arc, overlap).all()
    assert arc_points(arc, normal, embeddings(np.vstack([overlap, arc_only]))).tolist() == [0, POINTS]
    assert hulls["logits"][0] < 0 < hulls["logits"][-1]


def test_the_hull_decision_is_bit_exact_and_nearly_as_good():
    model = MODEL.with_settings(decision="hull")
    differs = False
    for signal in model.parity_signals(600, seed=0):
        expected = model.reference_decisions(signal)
        assert model.pipeline.native.run(signal) == expected.tobytes()
        differs |= bool((expected["score"] != MODEL.reference_decisions(signal)["score"]).any())
    assert differs
    assert model.evaluate(effort=0.04)["steady_accuracy"] > 0.9


def test_a_prototype_is_nearest_to_itself():
    prototypes = MODEL.specification.prototypes
    first, second = nearest(prototypes, np.array(prototypes["arc"]["water_heater"]), 2)
    assert first == {"label": "arc", "load": "water_heater", "distance": 0}
    assert second["distance"] > 0


def test_noise_lowers_the_accuracy_and_an_unknown_noise_is_refused():
    faint, loud = (MODEL.evaluate(conditions=f"white:{db}", effort=0.04)["accuracy"] for db in (30, -5))
    assert faint > loud > 0.55
    with pytest.raises(edgefault.InputError, match="white, impulse, periodic"):
        MODEL.evaluate(conditions="pink:5")
