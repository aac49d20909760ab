"""Models whose names hold markup."""

from dataclasses import replace

import edgefault
from edgefault.reference.arc.score import BRANCHES, POINTS

# Each would show, or run, if a page or a C file took it for more than text.
TAG = "<img src=x onerror=window.ran=1>"
LINK = '<a href="x">&lt;b</a>'
ESCAPE = '</script>*/"\\'


def marked_models():
    """By task. The markup is in the loads, the classes, the feeder, a bus, the sections and the sources."""
    arc, cause, locate = (
        replace(model, training=model.training | {"sources": [TAG, ESCAPE]})
        for model in map(edgefault.load, ("arc", "cause", "locate"))
    )
    prototypes = {
        name: {load + TAG: values for load, values in loads.items()}
        for name, loads in arc.specification.prototypes.items()
    }
    size = BRANCHES * POINTS
    accepted = [{"load": ESCAPE, "centre": [100] * size, "reach": 1, "parting": [0] * (size + 1)}]
    layout = locate.specification.layout
    feeder = layout["feeder"] | {
        "name": ESCAPE,
        "buses": [*layout["feeder"]["buses"][:-1], "<b>x</b>"],
        "lines": [line | {"name": line["name"] + TAG} for line in layout["feeder"]["lines"]],
    }
    return {
        "arc": arc.with_settings(prototypes=prototypes, accepted=accepted),
        "cause": cause.with_settings(classes=[TAG, LINK, ESCAPE]),
        "locate": locate.with_settings(layout=layout | {"feeder": feeder}, feeder=ESCAPE),
    }
