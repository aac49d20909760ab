"""The real TFLite Micro interpreter, in a process of its own: it aborts on a model that it dislikes."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edgefault.errors import ToolError
from edgefault.graph import Graph, read_graph
from edgefault.reference.network import check_inputs

ARENA_ALIGNMENT = 16


def interpreter_available() -> bool:
    """The `tflite-micro` wheel exists only for Linux on x86-64."""
    return importlib.util.find_spec("tflite_micro") is not None


def run_interpreter(
    tflite: bytes, inputs: Sequence[np.ndarray], arena_bytes: int | None = None
) -> list[np.ndarray]:
    """Shaped like `run_network`."""
    graph = read_graph(tflite)
    arrays = check_inputs(graph, inputs)
    outputs = _in_subprocess("run", tflite, arena_bytes or ample_arena_bytes(graph), arrays)
    return [a.reshape(len(arrays[0]), *t.example_shape) for a, t in zip(outputs, graph.outputs, strict=True)]


def smallest_arena_bytes(tflite: bytes) -> int:
    """The smallest arena in which the interpreter allocates this model, on this 64-bit computer."""
    return int(_in_subprocess("size", tflite, ample_arena_bytes(read_graph(tflite)), [])[0])


def ample_arena_bytes(graph: Graph) -> int:
    """Room for every tensor at once as 32-bit sums, and for the interpreter's records."""
    tensors = [*graph.inputs, *(operator.output for operator in graph.operators)]
    return 16 * sum(tensor.size + 128 for tensor in tensors) + 2 * graph.weight_bytes + (1 << 16)


def _in_subprocess(job: str, tflite: bytes, arena_bytes: int, arrays: list[np.ndarray]) -> list[np.ndarray]:
    if not interpreter_available():
        raise ToolError(
            "the TFLite Micro interpreter is not installed; its wheel is for Linux on x86-64 only"
        )
    with tempfile.TemporaryDirectory(prefix="edgefault-") as folder:
        Path(folder, "model.tflite").write_bytes(tflite)
        np.savez(Path(folder, "in.npz"), *arrays)
        command = [sys.executable, "-P", "-m", __name__, job, folder, str(arena_bytes)]
        done = subprocess.run(command, capture_output=True, errors="replace")
        if done.returncode:
            lines = [line for line in done.stderr.splitlines() if line.strip() and not line.startswith(" ")]
            reason = "; ".join(line for line in lines[:3] if not line.startswith("Traceback"))
            raise ToolError(f"TFLite Micro cannot run the model: {reason or 'it aborted'}")
        with np.load(Path(folder, "out.npz")) as stored:
            return list(stored.values())


def interpret(tflite: bytes, arena_bytes: int, inputs: list[np.ndarray]) -> list[np.ndarray]:
    """In this process, which an abort would end. Inputs have shape (N, *tensor.shape)."""
    interpreter, graph = _allocate(tflite, arena_bytes), read_graph(tflite)
    outputs = [np.empty((len(inputs[0]), tensor.size), np.int8) for tensor in graph.outputs]
    for example in range(len(inputs[0])):
        for index, array in enumerate(inputs):
            interpreter.set_input(np.ascontiguousarray(array[example]), index)
        interpreter.invoke()
        for index, array in enumerate(outputs):
            array[example] = interpreter.get_output(index).ravel()
    return outputs


def _allocate(tflite: bytes, arena_bytes: int) -> Any:
    from tflite_micro.python.tflite_micro import runtime

    return runtime.Interpreter.from_bytes(tflite, arena_size=arena_bytes)


def _search_arena(tflite: bytes, enough: int) -> int:
    def fits(arena_bytes: int) -> bool:
        # Too small an arena can crash the interpreter, so each trial has its own process.
        child = os.fork()
        if not child:
            try:
                _allocate(tflite, arena_bytes)
                os._exit(0)
            finally:
                os._exit(1)
        return os.waitpid(child, 0)[1] == 0

    _allocate(tflite, enough)
    low, high = 0, -(-enough // ARENA_ALIGNMENT)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if fits(middle * ARENA_ALIGNMENT) else (middle, high)
    return high * ARENA_ALIGNMENT


def _serve(job: str, folder: Path, arena_bytes: int) -> None:
    tflite = (folder / "model.tflite").read_bytes()
    if job == "size":
        np.savez(folder / "out.npz", _search_arena(tflite, arena_bytes))
    else:
        with np.load(folder / "in.npz") as stored:
            np.savez(folder / "out.npz", *interpret(tflite, arena_bytes, list(stored.values())))


if __name__ == "__main__":
    _serve(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
