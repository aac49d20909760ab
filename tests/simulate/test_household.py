from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgefault.data.adc import Adc
from edgefault.simulate.household import circuit, scenes
from edgefault.simulate.household.appliances import APPLIANCES, MOTORS_AND_DIMMERS
from edgefault.simulate.household.draw import Draw
from edgefault.simulate.household.elements import Branch, Mains

ADC = Adc(10_000, 128.0)
RATE_HZ = 200_000
CLEAN = Mains(230, 50, 230 * np.sqrt(2) * np.sin(np.linspace(0, 2 * np.pi, 2049)), 0.0, 0.4, 3e-4, 0.0, 0.0)


def test_parallel_branches_behind_the_line_agree_with_phasors():
    loads = [Branch(20, 0.05), Branch(50, 1e-3, filter_farads=2e-5, filter_ohms=1)]
    line_a, first_a = circuit.simulate(CLEAN, loads, 0.1, RATE_HZ, 0)
    jw = 2j * np.pi * 50
    first, second = 1 / (20 + jw * 0.05), 1 / (50 + jw * 1e-3) + 1 / (1 + 1 / (jw * 2e-5))
    total = 230 / (0.4 + jw * 3e-4 + 1 / (first + second))
    assert line_a.std() == pytest.approx(abs(total), rel=0.005)
    assert first_a.std() == pytest.approx(abs(total * first / (first + second)), rel=0.005)


def test_an_arc_drops_its_voltage_and_waits_for_the_reignition_voltage():
    arcing = Branch(23, 1e-5, arc_s=0.0, arc_v=30, reignition_v=70)
    amperes = circuit.simulate(CLEAN, [arcing], 0.06, RATE_HZ, 0)[0][-4000:]
    assert amperes.max() == pytest.approx((325.3 - 30) / 23.4, rel=0.01)
    shoulder = (np.arcsin(100 / 325.3) + np.arcsin(30 / 325.3)) / np.pi
    assert np.mean(np.abs(amperes) < 0.1) == pytest.approx(shoulder, rel=0.15)


def test_a_switch_opens_at_the_next_current_zero():
    amperes = circuit.simulate(CLEAN, [Branch(10, 0.05, off_s=0.047)], 0.1, RATE_HZ, 0)[0]
    assert np.abs(amperes[round(0.048 * RATE_HZ)]) > 5
    assert np.abs(amperes[round(0.057 * RATE_HZ) :]).max() < 1e-3


@pytest.mark.parametrize("name", [name for name in APPLIANCES if name != "burst_heater"])
def test_appliances_draw_about_their_rating(name):
    def rms(seed):
        draw = Draw(seed)
        mains = scenes.random_mains(draw, 50 + 10 * (seed % 2))
        scene = scenes.Scene(mains, [scenes.appliance(draw, mains, name, 4)], name, 0.1)
        return scenes.capture(draw, scene, ADC).line_a.std()

    assert np.median([rms(seed) for seed in range(7)]) == pytest.approx(4, rel=0.3)


@given(st.integers(0, 2**31), st.booleans(), st.sampled_from([50, 60]))
def test_any_scene_is_bounded_and_repeats_from_its_seed(seed, arc, hertz):
    def capture():
        draw = Draw(seed)
        return scenes.capture(
            draw, replace(scenes.busy(draw, hertz, arc=arc, wide=True), seconds=0.3), ADC, wide=True
        )

    first = capture()
    assert np.abs(first.line_a).max() < 2000
    assert len(first.samples) == 3000
    assert np.array_equal(first.samples, capture().samples)


@given(st.integers(0, 2**31))
def test_the_mains_keeps_to_the_test_conditions(seed):
    mains = scenes.random_mains(Draw(seed), 60)
    harmonics = np.abs(np.fft.rfft(mains.cycle[:-1]))
    assert abs(mains.hertz / 60 - 1) <= 0.01
    assert np.linalg.norm(harmonics[2:]) / harmonics[1] < 0.055


def test_a_household_hour_has_300_events_and_a_third_are_motors_or_dimmers():
    events = []
    for spell in range(round(3600 / scenes.SPELL_S)):
        scene = scenes.household_spell(Draw(spell), 50, 230)
        for name, branch in zip(scene.load.split("+"), scene.branches, strict=True):
            events += [name for at_s in (branch.on_s, branch.off_s) if 0 < at_s < scene.seconds]
    assert len(events) >= 300
    assert np.isin(events, MOTORS_AND_DIMMERS).mean() >= 1 / 3
