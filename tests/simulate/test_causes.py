import math

import numpy as np
import pytest

from edgefault.simulate.causes import circuit, seasons
from edgefault.simulate.causes.circuit import EARTH, PEAK_V, PHASES, STEPS_A_CYCLE, Gap
from edgefault.simulate.causes.events import ANY_FAULT, SWITCHING, Course, simulate_event
from edgefault.simulate.causes.mechanisms import CAUSES
from edgefault.simulate.household.draw import Draw

EMF = PEAK_V * np.exp(2j * np.pi * np.arange(12 * STEPS_A_CYCLE)[:, None] / STEPS_A_CYCLE) * PHASES


def feeder(earthing):
    feeders = (circuit.random_feeder(Draw(seed), 50) for seed in range(200))
    return next(found for found in feeders if found.earthing == earthing)


def solve(grid, gaps, surge=None):
    surge = np.zeros(EMF.shape) if surge is None else surge
    return circuit.solve(grid, EMF, surge, gaps, downstream=True, seed=0)


def last_peaks(waves):
    return waves[-STEPS_A_CYCLE:].std(axis=0) * math.sqrt(2)


def test_a_healthy_feeder_starts_in_its_steady_state():
    grid = feeder("coil")
    waves, _ = solve(grid, [])
    assert np.allclose(waves[:STEPS_A_CYCLE], waves[-STEPS_A_CYCLE:], atol=1e-3)
    assert last_peaks(waves)[:3] == pytest.approx([PEAK_V] * 3, rel=0.1)
    assert last_peaks(waves)[3:] == pytest.approx([grid.load_a] * 3, rel=0.2)


def test_an_earth_fault_on_an_isolated_neutral_draws_the_other_feeders_charging_current():
    grid = feeder("isolated")
    healthy_v = last_peaks(solve(grid, [])[0])[0]
    waves, _ = solve(grid, [Gap(0, EARTH, 2, burn=math.inf)])
    assert last_peaks(waves)[:3] / healthy_v == pytest.approx([0, 3**0.5, 3**0.5], abs=0.1)
    charging_a = 3 * 2 * math.pi * 50 * grid.bus_f * healthy_v
    assert last_peaks(waves[:, 3:].sum(axis=1)) == pytest.approx(charging_a, rel=0.1)


def test_a_gap_strikes_as_often_as_it_may_and_then_the_voltage_recovers():
    waves, conducting = solve(
        feeder("resistor"), [Gap(1, EARTH, 2, strike=0.8, restrike=0.8, strikes=2, rest=1)]
    )
    assert np.sum(np.diff(conducting[:, 0].astype(int)) == 1) == 2
    assert last_peaks(waves)[:3] == pytest.approx([PEAK_V] * 3, rel=0.1)


def test_arresters_cut_a_surge_down():
    surge = np.zeros(EMF.shape)
    surge[1000] = 100 * PEAK_V
    arresters = [Gap(phase, EARTH, 0, drop=3) for phase in range(3)]
    bare, guarded = (np.abs(solve(feeder("coil"), gaps, surge)[0][:, :3]).max() for gaps in ([], arresters))
    assert guarded < bare / 2


@pytest.mark.parametrize("kind", [*CAUSES, ANY_FAULT, SWITCHING])
def test_events_are_repeatable_and_stay_within_physical_bounds(kind):
    events = [simulate_event(Draw(5, number), kind, 50) for number in range(40)]
    assert np.array_equal(events[0].samples, simulate_event(Draw(5, 0), kind, 50).samples)
    assert max(np.abs(event.samples[:, :3]).max() for event in events) < 20 * PEAK_V
    courses = [event.course for event in events]
    usual = {
        "equipment": (Course.INTERMITTENT, Course.SUSTAINED),
        "foreign_object": (Course.BRIEF, Course.EXTENDED),
        "lightning": (Course.BRIEF, Course.EXTENDED),
        SWITCHING: (Course.NO_FAULT,),
    }.get(kind, set(Course) - {Course.NO_FAULT})
    assert np.mean([course in usual for course in courses]) > 0.55


def test_seasons_differ_but_overlap():
    months = {cause: [seasons.random_time(Draw(n), cause).month for n in range(300)] for cause in CAUSES}
    summer = {cause: np.isin(found, (6, 7, 8)).mean() for cause, found in months.items()}
    assert summer["lightning"] > 1.5 * summer["equipment"]
    assert len(set(months["equipment"])) == len(set(months["foreign_object"])) == 12
