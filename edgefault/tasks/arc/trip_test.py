"""The standard's trip and no-trip tests, on simulated circuits, through the firmware's own C."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edgefault import progress
from edgefault.device.native import NativePipeline
from edgefault.parallel import spread
from edgefault.reference.arc.front import Front
from edgefault.reference.arc.pipeline import DECISION
from edgefault.reference.arc.trip import PARALLEL_LIMITS_HALF_CYCLES, SERIES_LIMITS_S, VOTE_FULL, Cause
from edgefault.simulate.household import scenes, standard
from edgefault.simulate.household.draw import Draw
from edgefault.simulate.household.imposed import with_imposed_arc
from edgefault.simulate.household.scenes import Capture
from edgefault.simulate.household.standard import Case
from edgefault.tasks.arc.recordings import trip_time_s
from edgefault.tasks.arc.simulated import Purpose

NOTICE = (
    "Pre-compliance only: simulated circuits, and IEC 62606 limits from a secondary source on the 2014 "
    "edition. Times end at the trip decision; add the mechanism's own."
)
_WATCHED_SHARE = 1.5  # of the limit, so that a late trip is measured too


@dataclass(frozen=True)
class TripTest:
    front: Front
    mains_v: int
    pipeline: NativePipeline
    seed: int

    def run(self, trials: int, hours: float) -> dict[str, Any]:
        cases = self.arc_cases()
        unwanted = list(enumerate(standard.unwanted_tripping_cases(self.mains_v), len(cases)))
        self.pipeline.run(np.zeros(1, np.int16))  # compiles the C once, for all workers
        least = max(200 // trials, 1)
        results = list(spread(lambda job: self._worst_trial(*job, trials), cases, "Arcs", least=least))
        switched = spread(lambda job: self._switching(*job, trials), unwanted, "Switching loads", least=least)
        normal = [run for runs in switched for run in runs]
        spells = math.ceil(hours * 3600 / scenes.SPELL_S)
        if spells:
            normal += spread(self._household, range(spells), "Households", least=8)
        false_trips = [run for run in normal if run["trip_s"] is not None]
        return {
            "data": "simulated",
            "notice": NOTICE,
            "passed": not false_trips and all(case["passed"] for case in results),
            "trials": trials,
            "cases": results,
            "false_trips": len(false_trips),
            "false_trip_details": false_trips,
            "highest_normal_vote": max(run["vote"] for run in normal),
            "normal_hours": spells * scenes.SPELL_S / 3600,
            "switching_events": spells * scenes.SPELL_EVENTS,
        }

    def arcs_lost_since(self, earlier: NativePipeline, trials: int) -> list[str]:
        """The cases with a trial that the `earlier` pipeline trips on in time, and this one does not."""
        both = (self, replace(self, pipeline=earlier))

        def is_lost(number: int, case: Case, trial: int) -> bool:
            late = (_share_of_limit(test.arc_trial(number, case, trial)) > 1 for test in both)
            return next(late) and not next(late)

        return [
            f"{case.kind} {case.load} at {case.current_a:g} A"
            for number, case in progress.track(self.arc_cases(), "Trip test")
            if any(is_lost(number, case, trial) for trial in range(trials))
        ]

    def misses_on(self, amperes: np.ndarray, trials: int) -> int:
        """How many arcs, laid on this normal current, do not trip in time. None are tried on a small one."""
        front, current_a = self.front, float(amperes.std())
        if current_a < min(SERIES_LIMITS_S[self.mains_v]):
            return 0
        onset_s = standard.RUNNING_S
        seconds = onset_s + self._series_limit_s(current_a)

        def is_missed(trial: int) -> bool:
            draw = Draw(Purpose.IMPOSED, self.seed, trial)
            arcing = with_imposed_arc(
                draw, amperes, front.rate_hz, front.mains_hz, self.mains_v, onset_s, seconds
            )
            return not np.frombuffer(self.pipeline.run(front.adc.digitise(arcing)), DECISION)["cause"][-1]

        return sum(map(is_missed, range(trials)))

    def _series_limit_s(self, current_a: float) -> float:
        limits = SERIES_LIMITS_S[self.mains_v]
        return float(np.interp(current_a, list(limits), list(limits.values())))

    def arc_cases(self) -> list[tuple[int, Case]]:
        series_a, parallel_a = list(SERIES_LIMITS_S[self.mains_v]), list(PARALLEL_LIMITS_HALF_CYCLES)
        return list(enumerate(standard.arc_cases(self.mains_v, series_a, parallel_a)))

    def _decide(self, draw: Draw, scene: scenes.Scene) -> tuple[Capture, np.ndarray]:
        capture = scenes.capture(draw, scene, self.front.adc)
        return capture, np.frombuffer(self.pipeline.run(capture.samples), DECISION)

    def _scene(self, number: int, case: Case, trial: int) -> tuple[Draw, scenes.Scene]:
        draw = Draw(Purpose.TRIP_TEST, self.seed, number, trial)
        return draw, case.make(draw, scenes.random_mains(draw, self.front.mains_hz, self.mains_v))

    def _worst_trial(self, number: int, case: Case, trials: int) -> dict[str, Any]:
        runs = [self.arc_trial(number, case, trial) for trial in range(trials)]
        shares = [_share_of_limit(run) for run in runs]
        late = sum(share > 1 for share in shares)
        heading = {"kind": case.kind, "load": case.load, "current_a": case.current_a}
        return heading | runs[int(np.argmax(shares))] | {"failed_trials": late, "passed": not late}

    def arc_trial(self, number: int, case: Case, trial: int) -> dict[str, Any]:
        draw, scene = self._scene(number, case, trial)
        limit_s = 0.5 if case.kind == "parallel" else self._series_limit_s(case.current_a)
        capture, decisions = self._decide(
            draw, replace(scene, seconds=scene.onset_s + _WATCHED_SHARE * limit_s)
        )
        tripped_s = trip_time_s(self.front, decisions)
        trip_s = None if tripped_s is None else tripped_s - scene.onset_s
        if case.kind != "parallel":
            return {"trip_s": trip_s, "limit_s": limit_s}
        allowed = PARALLEL_LIMITS_HALF_CYCLES[round(case.current_a)]
        starts_s = _arcing_half_cycles_s(capture, case.current_a, self.front.rate_hz) - scene.onset_s
        return {
            "trip_s": trip_s,
            # The breaker must have decided before one arcing half cycle too many begins.
            "limit_s": float(starts_s[allowed]) if len(starts_s) > allowed else _WATCHED_SHARE * limit_s,
            "half_cycles": int(np.sum(starts_s < (math.inf if trip_s is None else trip_s))),
            "limit_half_cycles": allowed,
        }

    def _switching(self, number: int, case: Case, trials: int) -> list[dict[str, Any]]:
        return [self._normal_run(*self._scene(number, case, trial)) for trial in range(trials)]

    def _household(self, spell: int) -> dict[str, Any]:
        draw = Draw(Purpose.HOUSEHOLD, self.seed, spell)
        return self._normal_run(draw, scenes.household_spell(draw, self.front.mains_hz, self.mains_v))

    def _normal_run(self, draw: Draw, scene: scenes.Scene) -> dict[str, Any]:
        _, decisions = self._decide(draw, scene)
        return {
            "load": scene.load,
            "trip_s": trip_time_s(self.front, decisions),
            "cause": Cause(decisions["cause"][-1]).name.lower(),
            "vote": float(decisions["vote"].max() / VOTE_FULL),
        }


def _share_of_limit(run: dict[str, Any]) -> float:
    return math.inf if run["trip_s"] is None or run["trip_s"] < 0 else float(run["trip_s"] / run["limit_s"])


def _arcing_half_cycles_s(capture: Capture, prospective_a: float, rate_hz: int) -> np.ndarray:
    """When the fault current first passes 5% of the prospective current, in each half cycle that it does."""
    at = np.flatnonzero(np.abs(capture.branch_a) > 0.05 * prospective_a)
    polarity = np.sign(capture.branch_a[at])
    is_new = (np.diff(polarity, prepend=0) != 0) | (
        np.diff(at, prepend=0) > rate_hz / capture.scene.mains.hertz / 2
    )
    return at[is_new] / rate_hz
