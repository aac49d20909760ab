"""The C against the reference, from ADC counts to class."""

import numpy as np
import pytest

import edgefault
from edgefault.deploy.interpreter import interpreter_available, run_interpreter
from edgefault.device.elf_pipeline import ElfPipeline
from edgefault.device.native import pipeline_files
from edgefault.device.toolchain import build_elf, load_library
from edgefault.reference.cause.maps import Front
from edgefault.reference.cause.window import RECORD_FRAMES, window_of
from edgefault.reference.network import run_network
from edgefault.tasks.cause import config

MAP_ALONE = """#include "cause_map.h"
void map_alone(const int16_t *record, int8_t *map) {
    static cause_scratch scratch;
    cause_window_of(record + EF_CHANNELS, &scratch.window);
    cause_map_of(&scratch, record[0], record[1], map);
}
"""


@pytest.fixture(scope="module")
def model():
    return edgefault.load("cause")


@pytest.fixture(scope="module")
def signal(model):
    return np.vstack(list(model.parity_signals(128, 0)))


def test_the_host_and_the_m7_decide_as_the_reference_does(model, signal):
    expected = model.reference_decisions(signal)
    assert len(expected) == 128 and len(set(expected["label"])) == 3 and len(set(expected["uncertain"])) == 2
    assert model.pipeline.native.run(signal) == expected.tobytes()
    chip = ElfPipeline(build_elf(pipeline_files(model), ["cause_pipeline"]), "cause")
    assert chip.run(signal) == expected.tobytes()
    assert max(instructions for _, instructions in chip.costs(signal[: 3 * RECORD_FRAMES], 1)) < 2_000_000


@pytest.mark.skipif(not interpreter_available(), reason="TFLite Micro has no wheel here")
def test_tflite_micro_agrees(model, signal):
    inputs = model.network_inputs(signal)
    pairs = zip(run_interpreter(model.tflite, inputs), run_network(model.pipeline.graph, inputs), strict=True)
    assert all(np.array_equal(theirs.ravel(), ours.ravel()) for theirs, ours in pairs)


def test_the_papers_map_with_an_ablation_is_the_same_in_c(model, signal):
    front = Front(compact=False, hour=False)
    files = {
        name: text
        for name, text in pipeline_files(model).items()
        if name.startswith(("dsp", "disturbance", "cause_map", "cause_window"))
    }
    header = config.header(front, model.specification.calibration, model.pipeline.graph)
    library = load_library(files | {"cause_config.h": header, "map_alone.c": MAP_ALONE})
    found = np.zeros(front.shape, np.int8)
    for record in signal.reshape(-1, RECORD_FRAMES, 6):
        library.map_alone(record.ctypes, found.ctypes)
        assert np.array_equal(found, front.map_of(window_of(record)))
