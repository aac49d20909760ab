"""What each cause does to the circuit. Their signatures overlap on purpose, as they do on real feeders."""

import math
from dataclasses import dataclass, field

from edgefault.simulate.causes.circuit import EARTH, Gap
from edgefault.simulate.household.draw import Draw


@dataclass(frozen=True)
class Mechanism:
    """Times are in cycles from the start of the record."""

    gaps: list[Gap]
    surges: list[tuple[float, list[float]]] = field(default_factory=list)
    """When, and the step that each phase's voltage would take, in phase peaks."""
    arresters: list[Gap] = field(default_factory=list)
    trip: float = math.inf


def equipment(draw: Draw, start: float) -> Mechanism:
    """Worn insulation breaks down near the voltage peak, recovers, and breaks down again."""
    phase, strike = draw.integer(0, 2), draw(0.6, 0.95)
    ohms = draw.log(2, 300)
    gap = Gap(phase, EARTH, start, strike=strike, first_ohms=ohms, last_ohms=ohms, drop=draw.log(0.01, 0.12))
    kind = draw(0, 1)
    if kind < 0.55:  # every half cycle or so
        gap = gap._replace(restrike=strike * draw(0.2, 0.8), scatter=draw(0, 0.2), burn=draw.log(0.005, 0.3))
        gaps = [gap._replace(rest=draw(0.05, 0.4))]
    elif kind < 0.8:  # an early defect that holds for a few cycles; the slowest look like a foreign object
        gap = gap._replace(restrike=strike * draw(0.5, 0.9), scatter=draw(0, 0.1), burn=draw.log(0.005, 0.3))
        gaps = [gap._replace(rest=draw(0.6, 2.2))]
    else:  # a few discharges, and then a carbonised track
        lasting = start + draw(0.5, 4)
        gap = gap._replace(restrike=strike * draw(0.3, 0.8), burn=draw.log(0.005, 0.3), rest=draw(0.1, 0.6))
        gaps = [gap._replace(end=lasting), gap._replace(start=lasting, strike=0.2, burn=math.inf)]
    return Mechanism(gaps, trip=start + draw(4, 8) if draw.chance(0.1) else math.inf)


def foreign_object(draw: Draw, start: float) -> Mechanism:
    """A branch, a bird or a snake bridges a gap, carries one or two pulses, and burns away."""
    phase, ohms = draw.integer(0, 2), draw.log(3, 400)
    gap = Gap(
        phase,
        (phase + 1) % 3 if draw.chance(0.3) else EARTH,
        start,
        end=start + 5,
        strike=draw(0.3, 0.95),
        restrike=draw(0.4, 0.9),
        strikes=3 if draw.chance(0.04) else draw.integer(1, 2),
        burn=draw(0.6, 2) if draw.chance(0.2) else draw.log(0.005, 0.6),
        rest=draw.log(0.2, 3),
        first_ohms=ohms,
        last_ohms=ohms * draw.log(0.3, 4),
        settle=draw(0.3, 2),
        drop=draw.log(0.01, 0.15),
    )
    return Mechanism([gap], trip=start + draw(2, 5) if draw.chance(0.04) else math.inf)


def lightning(draw: Draw, start: float) -> Mechanism:
    """A surge lifts all three phases, arresters clamp it, and follow current flows for up to two cycles."""
    size, clamp = draw.log(2, 25) * (1 if draw.chance(0.5) else -1), draw(2.5, 3.6)
    shares = [draw(0.8, 1.2) for _ in range(3)]
    if draw.chance(0.2):  # a direct stroke, which couples to the other two
        shares = [share * draw(0.3, 0.6) for share in shares]
        shares[draw.integer(0, 2)] = 1.5
    surges = [(start, [size * share for share in shares])]
    while draw.chance(0.25):  # later strokes of the same flash
        surges.append((surges[-1][0] + draw(1.5, 5), [size * share * draw(0.3, 0.6) for share in shares]))
    ohms, first = draw.log(1, 30), draw.integer(0, 2)
    flashover = Gap(0, EARTH, start, strikes=1, first_ohms=ohms, last_ohms=ohms, drop=draw.log(0.01, 0.1))
    burn = draw(0.2, 1.8)
    gaps = [
        flashover._replace(phase=(first + turn) % 3, start=start + 0.004, burn=burn * draw(0.7, 1))
        for turn in range(draw.integer(0, 3))
    ]
    arresters = [Gap(phase, EARTH, start, first_ohms=2, last_ohms=2, drop=clamp) for phase in range(3)]
    return Mechanism(gaps, surges, arresters, start + draw(2, 5) if gaps and draw.chance(0.08) else math.inf)


def any_fault(draw: Draw, start: float) -> Mechanism:
    """Of no stated cause, and of any length. These widen what pre-training sees."""
    phase, kind = draw.integer(0, 2), draw(0, 1)
    between = draw.chance(0.55)
    ohms = draw.log(0.5, 100) if between else draw.log(2, 1500)
    gap = Gap(
        phase,
        (phase + 1) % 3 if between else EARTH,
        start,
        strike=draw(0.1, 0.95),
        strikes=1,
        burn=math.inf,
        first_ohms=ohms,
        last_ohms=ohms * draw.log(0.5, 2),
        drop=draw.log(0.01, 0.2),
    )
    trip = math.inf
    if draw.chance(0.12):  # an intermittent fault that began before the record
        gap = gap._replace(other=EARTH, start=0.0, strikes=math.inf, burn=draw.log(0.005, 0.3))
        ohms = draw.log(2, 100)
        gap = gap._replace(first_ohms=ohms, last_ohms=ohms, restrike=draw(0.1, 0.6), scatter=0.2)
        return Mechanism([gap._replace(rest=draw.log(0.3, 4))])
    if kind < 0.35:
        gap = gap._replace(burn=draw.log(0.01, 0.7) if draw.chance(0.3) else draw.log(0.2, 4))
    elif kind < 0.6:  # a sputtering arc
        gap = gap._replace(end=start + draw.log(0.5, 4), strikes=math.inf, burn=draw.log(0.005, 0.2))
        gap = gap._replace(restrike=draw(0.2, 0.8), scatter=0.2, rest=draw.log(0.02, 0.3))
    elif kind < 0.8:
        trip = start + draw(0.5, 5.5)
    elif draw.chance(0.8):
        gap = gap._replace(other=EARTH)
    gaps = [gap]
    if draw.chance(0.4 if between or trip < math.inf else 0.05):  # it spreads
        spread = gap._replace(phase=(phase + 2) % 3, other=phase, start=start + draw.small(1), strike=0.3)
        gaps.append(spread)
    return Mechanism(gaps, trip=trip)


CAUSES = {"equipment": equipment, "foreign_object": foreign_object, "lightning": lightning}
