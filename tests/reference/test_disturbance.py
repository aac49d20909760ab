import ctypes

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgefault.device.toolchain import load_library
from edgefault.paths import FIRMWARE
from edgefault.reference import disturbance, dsp
from edgefault.reference.disturbance import NOMINAL_COUNTS, NOMINAL_STEP

FLOOR = disturbance.trigger_floor(16384)
GLUE = """#include "disturbance.h"
void fire(const int16_t *frames, uint32_t blocks, const int16_t *cosine, int32_t floor, uint8_t *fired) {
    ef_trigger trigger;
    ef_trigger_start(&trigger, cosine, floor);
    for (uint32_t at = 0; at < blocks; at++) {
        fired[at] = ef_trigger_block(&trigger, frames + at * EF_BLOCK_FRAMES * EF_CHANNELS, EF_CHANNELS);
    }
}
"""


def feeder(frames, frequency=1.0, faults=(), noise=0.01, seed=0):
    """Each fault is its first and last frame, and the counts that it adds to ia."""
    angles = 2 * np.pi * (frequency * np.arange(frames)[:, None] / 128 - np.arange(3) / 3)
    values = np.hstack([NOMINAL_COUNTS * np.cos(angles), 600 * np.cos(angles - 0.5)])
    values += np.random.default_rng(seed).normal(0, noise * values.std(0), values.shape)
    for first, last, counts in faults:
        values[first:last, 3] += counts * np.cos(angles[first:last, 0])
    return np.clip(values.round(), -32768, 32767).astype(np.int16)


@pytest.fixture(scope="module")
def library():
    files = {path.name: path.read_text() for path in (FIRMWARE / "core" / "dsp").glob("*.[ch]")}
    return load_library(files | {"glue.c": GLUE})


@pytest.mark.parametrize("frequency", [0.98, 0.996, 1.0, 1.02])
def test_a_steady_feeder_does_not_trigger_even_off_its_frequency(frequency):
    assert disturbance.triggers(feeder(12_800, frequency), FLOOR) == []


@pytest.mark.parametrize(("counts", "latest"), [(5000, 64), (12, 160)])
def test_a_heavy_fault_triggers_at_once_and_a_change_of_two_percent_within_a_cycle_or_so(counts, latest):
    (trigger,) = disturbance.triggers(feeder(2000, 1.004, [(1000, 2000, counts)]), FLOOR)
    assert 1000 < trigger <= 1000 + latest


def test_faults_200_ms_apart_each_trigger():
    onsets = [1000, 2280, 3560]
    triggers = disturbance.triggers(feeder(5000, faults=[(at, at + 500, 4000) for at in onsets]), FLOOR)
    assert all(any(0 < trigger - onset <= 64 for trigger in triggers) for onset in onsets)


@given(
    st.integers(0, 10**6), st.sampled_from([0, 0.01, 0.3, 30]), st.integers(0, 60_000), st.floats(0.97, 1.03)
)
def test_the_c_trigger_fires_where_the_reference_does(library, seed, noise, counts, frequency):
    start = seed % 2000
    frames = feeder(
        4096, frequency, [(start, start + 300, counts), (3000, 4096, counts // 1000)], noise, seed
    )
    fired, cosine = np.zeros(128, np.uint8), dsp.cosine_table(128).astype(np.int16)
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (frames, cosine, fired)]
    library.fire(pointers[0], 128, pointers[1], FLOOR, pointers[2])
    assert ((np.flatnonzero(fired) + 1) * 32).tolist() == disturbance.triggers(frames, FLOOR)


@pytest.mark.parametrize("frequency", [0.98, 0.999, 1.02])
def test_the_tracked_grid_repeats_from_cycle_to_cycle(frequency):
    record = feeder(1024, frequency, noise=0)
    step = disturbance.tracked_step(record)
    _, change = disturbance.superimpose(disturbance.resample(record, step, 32, 248), 32)
    assert step / NOMINAL_STEP == pytest.approx(1 / frequency, abs=5e-5)
    assert abs(change).max() < 0.003 * 4 * NOMINAL_COUNTS


def test_a_dead_line_has_the_nominal_period():
    assert disturbance.tracked_step(feeder(1024, 1.02) >> 4) == NOMINAL_STEP


@pytest.mark.parametrize(
    ("first", "last", "counts", "found"),
    [(512, 1024, 3000, 128), (448, 480, 3000, 112), (512, 1024, 60, 128), (0, 0, 0, 160)],
)
def test_the_onset_is_found_for_lasting_brief_and_weak_faults(first, last, counts, found):
    grid = disturbance.resample(feeder(1024, faults=[(first, last, counts)]), NOMINAL_STEP, 32, 248)
    assert disturbance.find_onset(disturbance.superimpose(grid, 32)[1], 32) == pytest.approx(found, abs=1)
