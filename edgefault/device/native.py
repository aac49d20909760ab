"""A task's C pipeline, compiled for this computer."""

import ctypes
from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from edgefault.device.toolchain import load_library
from edgefault.paths import FIRMWARE


class HasPipeline(Protocol):
    @property
    def task(self) -> str: ...

    def pipeline_sources(self) -> dict[str, str]: ...


class _Pipeline(ctypes.Structure):
    """`ef_pipeline` in core/pipeline.h."""

    _fields_ = (
        ("state_bytes", ctypes.c_uint32),
        ("arena_bytes", ctypes.c_uint32),
        ("channels", ctypes.c_uint32),
        ("decision_bytes", ctypes.c_uint32),
        ("reset", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
        ("needed", ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_void_p)),
        ("feed", ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint32)),
        ("decide", ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)),
    )


def pipeline_files(model: HasPipeline) -> dict[str, str]:
    """All the C of a model's pipeline, as one flat folder."""
    core = FIRMWARE / "core"
    paths = [core / "pipeline.h", *(core / "dsp").glob("*.[ch]"), *(core / model.task).glob("*.[ch]")]
    return {path.name: path.read_text(encoding="utf-8") for path in paths} | model.pipeline_sources()


class NativePipeline:
    def __init__(self, model: HasPipeline) -> None:
        self._built = model.task, pipeline_files(model)

    def run(self, signal: np.ndarray) -> bytes:
        """The decisions on int16 frames, from a reset pipeline."""
        return b"".join(self.stream([signal]))

    def stream(self, pieces: Iterable[np.ndarray]) -> Iterator[bytes]:
        """`run` on a signal that comes in pieces."""
        task, files = self._built
        pipeline = _Pipeline.in_dll(load_library(files), f"{task}_pipeline")
        needed, feed, decide = pipeline.needed, pipeline.feed, pipeline.decide
        state, arena = (
            (ctypes.c_uint64 * (size // 8 + 1))() for size in (pipeline.state_bytes, pipeline.arena_bytes)
        )
        decision = ctypes.create_string_buffer(pipeline.decision_bytes)
        pipeline.reset(state)
        for piece in pieces:
            frames = np.ascontiguousarray(piece, np.int16).reshape(-1, pipeline.channels)
            address, left, decisions = frames.ctypes.data, len(frames), []
            while left:
                count = min(needed(state), left)
                feed(state, address, count)
                address, left = address + count * 2 * pipeline.channels, left - count
                if not needed(state):
                    decide(state, arena, decision)
                    decisions.append(decision.raw)
            yield b"".join(decisions)
