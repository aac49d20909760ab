import ast

import pytest

from edgefault.paths import PACKAGE

LAYERS = [
    "cli",
    "api",
    "tasks",
    "report",
    "deploy",
    "device",
    "train",
    "networks",
    "simulate",
    "reference",
    "graph",
    "data",
]


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            stem = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for name in ((stem + alias.name).split(".") for alias in node.names):
                if name[0] == "edgefault" and name[1:2] and name[1] in LAYERS:
                    yield name[1]


@pytest.mark.parametrize("layer", [*LAYERS, ""])
def test_imports_point_down(layer):
    """The modules at the package's top are below every layer."""
    paths = list((PACKAGE / layer).rglob("*.py") if layer else PACKAGE.glob("[!_]*.py"))
    above = LAYERS[: LAYERS.index(layer)] if layer else LAYERS
    assert paths
    assert [(path.name, name) for path in paths for name in imported_layers(path) if name in above] == []
