from dataclasses import replace

import numpy as np
import pytest

from edgefault.simulate.feeder import sensors
from edgefault.simulate.feeder.circuit import Circuit
from edgefault.simulate.feeder.events import Event
from edgefault.simulate.feeder.feeder import Site, State
from edgefault.simulate.feeder.reading import read_feeder
from edgefault.simulate.feeder.scenes import Conditions, scenes
from edgefault.simulate.feeder.transients import ONSET_FRAME, Transients
from edgefault.simulate.household.draw import Draw

FEEDER = read_feeder("town7")
SINE = np.sin(2 * np.pi * np.arange(12_800) / 128, dtype=np.float32)[None]


def waves_of(event, state=None, meter=0):
    (waves,) = Transients(Circuit(FEEDER, state or State()), [meter]).waveforms([event])
    return waves[0].astype(float)


def phasors(waves, cycle):
    """Of a cycle counted from the onset."""
    return np.fft.rfft(waves[:, ONSET_FRAME + 128 * cycle :][:, :128])[:, 1] / 64


def power_va(waves, cycle):
    volts, amperes = phasors(waves, cycle).reshape(2, 3)
    return (volts * amperes.conj()).sum() / 2


def test_a_fault_clears_at_a_current_zero_within_a_cycle():
    lasting = Event("line_to_ground", 4, 2, angle=0.3)
    healthy = waves_of(Event("quiet", 1, angle=0.3))
    permanent, cleared = (
        (waves_of(event) - healthy)[3, ONSET_FRAME:]
        for event in (lasting, replace(lasting, lasts_cycles=0.5))
    )
    assert cleared[:64] == pytest.approx(permanent[:64], abs=0.05 * abs(permanent).max())
    assert abs(cleared[140:]).max() < 0.03 * abs(permanent).max()
    assert abs(np.diff(cleared[20:])).max() < 1.5 * abs(np.diff(permanent[20:])).max()


def test_a_fault_that_ends_goes_from_the_faulted_state_to_the_healthy_one():
    fault = Event("line_to_line", 4, 2)
    beginning, ending = waves_of(fault), waves_of(replace(fault, is_ending=True))
    assert abs(phasors(ending, -2)) == pytest.approx(abs(phasors(beginning, 3)), rel=0.005)
    assert abs(phasors(ending, 3)) == pytest.approx(abs(phasors(beginning, -2)), rel=0.01)


def test_loads_and_capacitors_change_the_power_by_their_size():
    half_load = -2 * Circuit(FEEDER, State()).load_ohm[2]
    for event, change_va in (
        (Event("load_step", 2, 200), 500e3),
        (Event("load_step", 2, half_load), -450e3 - 205e3j),
        (Event("capacitor_switching", 2, 200), -500e3j),
    ):
        waves = waves_of(event)
        assert power_va(waves, 3) - power_va(waves, -2) == pytest.approx(change_va, rel=0.1)


def test_the_earthing_decides_an_earth_fault_s_current_and_the_healthy_voltages():
    after = {
        earthing: phasors(waves_of(Event("line_to_ground", 0, 0.5), State(earthing=earthing)), 3)
        for earthing in ("solid", "10", "isolated")
    }
    solid, resistor, isolated = (abs(phasor[3:].sum()) for phasor in after.values())
    assert solid > 3 * resistor > 100 * isolated
    assert abs(after["isolated"][1]) / FEEDER.peak_v == pytest.approx(3**0.5, rel=0.03)


def test_a_ct_passes_a_current_below_its_knee_and_cuts_one_above():
    below, above = 900 * np.roll(SINE, 32), 3000 * np.roll(SINE, 32)
    sensors.saturate(below, 1000.0)
    sensors.saturate(above, 1000.0)
    assert below == pytest.approx(900 * np.roll(SINE, 32), abs=0.1)
    assert abs(above[0, -128:]).mean() == pytest.approx(1000 * 2 / np.pi, rel=0.1)


@pytest.mark.parametrize(
    ("kind", "measure", "at_35_db", "at_5_db"),
    [
        ("gaussian", lambda noisy: (noisy - SINE).std() / SINE.std(), 0.0178, 0.562),
        ("pulse", lambda noisy: np.mean(noisy != SINE), 0.02, 0.2),
        ("pulse", lambda noisy: noisy.max(), 1.5, 8),
        ("measurement", lambda noisy: noisy.max() - 1, 0.02, 0.2),
        ("dropout", lambda noisy: np.mean(noisy != SINE), 0.05, 0.3),
        ("delay", lambda noisy: np.mean(noisy != SINE), 0.08, 0.4),
    ],
)
def test_each_noise_has_the_paper_s_strength(kind, measure, at_35_db, at_5_db):
    found = [measure(sensors.with_noise(SINE, kind, level, np.random.default_rng(0))) for level in (35, 5)]
    assert found == pytest.approx([at_35_db, at_5_db], rel=0.12)


def test_scenes_keep_to_the_test_conditions_and_repeat_with_their_seed():
    site = Site(FEEDER, [0, 5])
    made = [scene for seed in range(12) for scene in scenes(site, Conditions(), Draw(seed))]
    faults = [scene.event for scene in made if scene.event.label != "normal"]
    assert len(faults) == len(made) * 5 // 6
    assert all(0.1 <= event.position <= 0.9 and 0.1 <= event.ohm <= 100 for event in faults)
    assert {event.place for event in faults} == set(range(7))
    assert not any(event.place == 6 and event.kind == "open_conductor" for event in faults)
    assert np.array_equal(next(scenes(site, Conditions(), Draw(0))).waves, made[0].waves)
    volts = made[0].waves[0, 0].astype(float)
    assert np.diff(volts[:600], 4).std() / 70**0.5 / volts.std() == pytest.approx(0.01, rel=0.15)
