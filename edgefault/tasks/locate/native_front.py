"""The device's own trigger and front end, compiled for this computer: training needs them by the 100,000."""

import ctypes
from functools import lru_cache

import numpy as np

from edgefault.device.toolchain import load_library
from edgefault.paths import FIRMWARE
from edgefault.reference.disturbance import CHANNELS
from edgefault.reference.locate.inputs import input_shapes
from edgefault.tasks.locate import config
from edgefault.tasks.locate.setup import Setup

SEEN = np.dtype(
    [(name, "u1") for name in ("lead", "first_phase", "cleared", "complete", "healthy_before", "clipped")]
)
_GLUE = """#include "locate_inputs.h"

const uint32_t scratch_bytes = sizeof(locate_scratch);

uint32_t first_trigger(const int16_t *frames, uint32_t count) {
    ef_trigger trigger;
    ef_trigger_start(&trigger, locate_cosine, LOCATE_TRIGGER_FLOOR);
    for (uint32_t at = 0; at + EF_BLOCK_FRAMES <= count; at += EF_BLOCK_FRAMES) {
        if (ef_trigger_block(&trigger, frames + at * EF_CHANNELS, EF_CHANNELS)) {
            return at + EF_BLOCK_FRAMES;
        }
    }
    return 0;
}
"""


@lru_cache
def _library(header: str) -> ctypes.CDLL:
    core = FIRMWARE / "core"
    paths = [
        *core.glob("dsp/dsp.[ch]"),
        *core.glob("dsp/disturbance.[ch]"),
        *core.glob("locate/locate_*.[ch]"),
    ]
    files = {path.name: path.read_text(encoding="utf-8") for path in paths}
    library = load_library(files | {"locate_config.h": header, "glue.c": _GLUE})
    library.first_trigger.argtypes = (ctypes.c_void_p, ctypes.c_uint32)
    library.locate_make_inputs.argtypes = (ctypes.c_void_p,) * 5
    return library


class NativeFront:
    def __init__(self, setup: Setup) -> None:
        self._library, self._shapes = _library(config.header(setup)), input_shapes(setup.front)
        self._scratch = np.zeros(
            ctypes.c_uint32.in_dll(self._library, "scratch_bytes").value // 8 + 1, np.int64
        )

    def first_trigger(self, frames: np.ndarray) -> int:
        """Of one meter's frames; 0 if it never fires."""
        frames = np.ascontiguousarray(frames, np.int16).reshape(-1, len(CHANNELS))
        return int(self._library.first_trigger(frames.ctypes.data, len(frames)))

    def make_inputs(self, record: np.ndarray) -> tuple[list[np.ndarray], np.void]:
        record, seen = np.ascontiguousarray(record, np.int16), np.zeros(1, SEEN)
        inputs = [np.zeros(shape, np.int8) for shape in self._shapes.values()]
        arrays = (record, self._scratch, inputs[0], inputs[-1], seen)
        self._library.locate_make_inputs(*(array.ctypes.data for array in arrays))
        return inputs, seen[0]
