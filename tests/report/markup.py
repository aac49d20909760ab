"""Models whose names hold markup."""

import edgefault

# Each would show, or run, if a page or a C file took it for more than text.
TAG = "<img src=x onerror=window.ran=1>"
LINK = '<a href="x">&lt;b</a>'
ESCAPE = '</script>*/"\\'


def marked_models():
    """By task. The markup is in the classes, the feeder, a bus and the sections."""
    cause, locate = edgefault.load("cause"), edgefault.load("locate")
    layout = locate.specification.layout
    feeder = layout["feeder"] | {
        "name": ESCAPE,
        "buses": [*layout["feeder"]["buses"][:-1], "<b>x</b>"],
        "lines": [line | {"name": line["name"] + TAG} for line in layout["feeder"]["lines"]],
    }
    return {
        "arc": edgefault.load("arc"),
        "cause": cause.with_settings(classes=[TAG, LINK, ESCAPE]),
        "locate": locate.with_settings(layout=layout | {"feeder": feeder}, feeder=ESCAPE),
    }
