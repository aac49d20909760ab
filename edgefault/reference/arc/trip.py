"""When the network's scores become a trip. Twin of `core/arc/arc_trip.c`.

Series arcs: a window that the network is sure of adds to a vote, more at a higher current. A doubtful one
adds less or takes away, so a load that merely resembles an arc never gets there. An arc lowers the current
and skips half cycles, so the current that counts is held and decays slowly. A running load trips in half the
allowed time. While the current is still well above what it has been, the weight is halved: that is inrush,
or a switch closing onto an arc, which has the whole time. Such an arc has no usual cycle to fall short of,
so its windows may be less sure. Then, for two seconds after any rise, they must be surer: the usual cycle is
a blend of two circuits, and the current falls short of it as an arc's does.

Parallel arcs: heavy pulses are counted over half a second. A pulse counts if its window could vote;
or, whatever the network says, if the current is beyond any inrush, or if the pulse follows a shoulder and a
pulse of the other polarity. Motor inrush has no shoulders and transformer inrush keeps to one polarity.
"""

import bisect
import math
from collections import deque
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from edgefault.reference.arc.front import Front, Tracked, count_pulses

# IEC 62606 break times by test current, from a secondary source on the 2014 edition.
SERIES_LIMITS_S: dict[int, dict[float, float]] = {
    230: {2.5: 1.0, 5: 0.5, 10: 0.25, 16: 0.15, 32: 0.12, 63: 0.12},
    120: {5: 1.0, 10: 0.4, 16: 0.28, 32: 0.14, 63: 0.14},
}
PARALLEL_LIMITS_HALF_CYCLES = {75: 12, 100: 10, 150: 8, 200: 8, 300: 8, 500: 8}

VOTE_FULL = 32768
HOLD_SHIFT = 5
SETTLE_SHIFT = 5
RISE_SHIFT = 3  # an eighth
FULL_EVIDENCE = 256
PARALLEL_PULSES = 5
MOST_PULSES = 2  # in one half cycle; more are ringing
OFF_MAINS_DECISIONS = 25
MAINS_DOUBT = 3  # a trip before the mains was ever seen to be right is blamed on the mains
_NEUTRAL_LOGIT, _SURE_LOGIT = 3.0, 4.5
_CLOSING_LOGITS, _WARY_LOGITS = 2.0, 1.0
_WARY_S = 2
_BEYOND_INRUSH_A = 190
_VOTE_SHARE = 0.45  # of the windows that fit in the time allowed; the rest may be missed
_FEWEST_VOTES, _MOST_VOTES = 3.5, 16
_ARCING_CURRENT_SHARE = 0.75  # of the test current, which is set without the arc


class Cause(IntEnum):
    NONE = 0
    SERIES = 1
    PARALLEL = 2
    WRONG_MAINS = 3


@dataclass(frozen=True)
class Trip:
    knot_counts: list[int]
    knot_weights: list[int]
    least_counts: int
    parallel_span: int
    beyond_inrush_counts: int
    neutral_score: int
    sure_score: int
    closing_score: int
    wary_score: int
    wary_decisions: int

    @classmethod
    def for_mains(cls, front: Front, mains_v: int, logit_step: float) -> "Trip":
        """`logit_step` is the scale of the network's first output."""
        limits = SERIES_LIMITS_S[mains_v]
        windows = np.clip(
            np.array([*limits.values()]) * front.mains_hz * _VOTE_SHARE, _FEWEST_VOTES, _MOST_VOTES
        )
        return cls(
            knot_counts=[front.counts(amperes * _ARCING_CURRENT_SHARE) for amperes in limits],
            knot_weights=[2 * math.ceil(VOTE_FULL / count / 2) for count in windows],
            least_counts=front.counts(min(limits) / 2),
            parallel_span=front.mains_hz,
            beyond_inrush_counts=_beyond_inrush_counts(front),
            neutral_score=round(_NEUTRAL_LOGIT / logit_step),
            sure_score=round(_SURE_LOGIT / logit_step) + 1,
            closing_score=round(_CLOSING_LOGITS / logit_step),
            wary_score=round(_WARY_LOGITS / logit_step),
            wary_decisions=_WARY_S * 2 * front.mains_hz,
        )

    @property
    def least_score(self) -> int:
        """No window at or below this ever counts towards a trip."""
        return self.neutral_score - self.closing_score

    def evidence(self, score: int) -> int:
        share = int((score - self.neutral_score) * FULL_EVIDENCE / (self.sure_score - self.neutral_score))
        return min(max(share, -FULL_EVIDENCE // 2), FULL_EVIDENCE)

    def weight(self, counts: int) -> int:
        knots, weights = self.knot_counts, self.knot_weights
        counts = min(max(counts, knots[0]), knots[-1])
        upper = max(bisect.bisect_left(knots, counts), 1)
        rise = (weights[upper] - weights[upper - 1]) * (counts - knots[upper - 1])
        return weights[upper - 1] + rise // (knots[upper] - knots[upper - 1])


def _beyond_inrush_counts(front: Front) -> int:
    """The RMS of that current once the ADC has clipped it. A small sensor clips it and inrush alike."""
    if front.full_scale_a < _BEYOND_INRUSH_A / 2:
        return 65535
    sine_a = _BEYOND_INRUSH_A * math.sqrt(2) * np.sin(np.arange(360) * math.pi / 180)
    return round(float(front.adc.digitise(sine_a).std()))


def run_trip(
    trip: Trip, front: Front, tracked: Tracked, scores: np.ndarray, rms_counts: np.ndarray
) -> np.ndarray:
    """Rows of the vote, the parallel count and the cause, with a column per decision."""
    all_count = (scores > trip.least_score) | (rms_counts >= trip.beyond_inrush_counts)
    pulses = np.minimum(np.where(all_count, *count_pulses(front, tracked)), MOST_PULSES)
    recent: deque[int] = deque(maxlen=trip.parallel_span)
    held = settled = usual = wary = vote = 0
    cause = Cause.NONE
    states: list[tuple[int, ...]] = []
    columns = np.stack([scores, rms_counts, pulses, tracked.off_mains, tracked.periods_held], axis=1)
    for score, rms, new_pulses, off_mains, periods_held in columns.tolist():
        held = max(held - (held >> HOLD_SHIFT), 16 * rms)
        settled += held - settled >> SETTLE_SHIFT
        # Like the usual cycle, and unlike `settled`, this starts from what first flows.
        usual = usual + (held - usual >> SETTLE_SHIFT) if states else held
        wary = trip.wary_decisions if held - usual > usual >> RISE_SHIFT else max(wary - 1, 0)
        weight = trip.weight(held // 16)
        if 2 * held > 3 * settled:
            weight //= 2
            score += trip.closing_score
        elif wary:
            score -= trip.wary_score
        evidence = trip.evidence(score)
        if held < 16 * trip.least_counts:
            evidence = -FULL_EVIDENCE // 2
        elif 4 * rms < trip.least_counts:
            evidence = min(evidence, 0)
        vote = min(max(vote + int(weight * evidence / FULL_EVIDENCE), 0), VOTE_FULL)
        recent.append(new_pulses)
        cause = cause or _judge(vote, sum(recent), off_mains, periods_held)
        states.append((vote, sum(recent), cause))
    return np.array(states, np.int64).reshape(-1, 3).T


def _judge(vote: int, parallel: int, off_mains: int, periods_held: int) -> Cause:
    arc = Cause.PARALLEL if parallel >= PARALLEL_PULSES else Cause.SERIES if vote == VOTE_FULL else Cause.NONE
    never_on_mains = periods_held < MAINS_DOUBT <= off_mains
    return Cause.WRONG_MAINS if off_mains >= OFF_MAINS_DECISIONS or (arc and never_on_mains) else arc
