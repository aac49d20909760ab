"""`edgefault compile`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from edgefault.cli.common import AsJson, show
from edgefault.errors import InputError


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE.tflite", help="A full-int8 TensorFlow Lite model.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    name: Annotated[str, typer.Option(help="Starts the names of the C files and functions.")] = "model",
    as_json: AsJson = False,
) -> None:
    """Compile any int8 .tflite to C that gives the same bytes as TFLite Micro."""
    from edgefault.deploy.compiler import compile_graph
    from edgefault.deploy.compiler.emit import BANNER
    from edgefault.files import replacing
    from edgefault.graph import read_graph

    graph = read_graph(file.read_bytes(), str(file))
    compiled = compile_graph(graph, name)
    for path in (output / f"{name}.c", output / f"{name}.h"):
        if path.exists() and not path.read_bytes().startswith(BANNER.encode()):
            raise InputError(
                f"{path} exists, and edgefault did not write it; choose another --name or folder"
            )
    with ExitStack() as stack:  # No file is replaced until all are written.
        for file_name, text in compiled.files.items():
            stack.enter_context(replacing(output / file_name)).write_text(text, encoding="utf-8")
    result = {
        "arena_bytes": compiled.arena_bytes,
        "macs": graph.macs,
        "weight_bytes": graph.weight_bytes,
        "files": [str(output / file_name) for file_name in compiled.files],
    }
    summary = f"{graph.macs:,} MACs, {graph.weight_bytes:,} bytes of weights, "
    summary += f"an arena of {compiled.arena_bytes:,} bytes"
    show(result, as_json, f"Wrote {output / name}.h and the C beside it: {summary}.")
