"""Arcs, as settings of a branch's gap."""

from dataclasses import replace

from edgefault.simulate.household.draw import Draw
from edgefault.simulate.household.elements import Branch, Mains


def with_series_arc(draw: Draw, mains: Mains, load: Branch, onset_s: float) -> Branch:
    hot_gap = draw.chance(0.6)  # carbon stays hot through the current zero and strikes again easily
    return replace(
        load,
        arc_s=onset_s,
        arc_v=draw(12, 45),
        arc_spread=draw(0.05, 0.25),
        reignition_v=mains.peak_v * (draw(0.03, 0.25) if hot_gap else draw(0.2, 0.6)),
        reignition_spread=draw(0.08, 0.45),
        polarity_bias=draw.normal(0.12),
        arc_tau_s=draw.log(1e-5, 1.5e-4),
        arc_least_a=draw.log(0.02, 0.2),
        arc_noise=draw.small(0.25) if draw.chance(0.85) else 0.0,
        arc_noise_hz=draw.log(500, 40_000),
        miss_chance=draw(0, 0.15) if draw.chance(0.3) else 0.0,
        contact_chance=draw(0, 0.2) if draw.chance(0.3) else 0.0,
        # A carbonised path carries some current through the shoulder.
        leak_siemens=draw.small(0.15) / max(load.ohms, 30) + 1e-5 if draw.chance(0.3) else 1e-5,
    )


def parallel_arc(draw: Draw, mains: Mains, prospective_a: float, onset_s: float) -> tuple[Mains, Branch]:
    """An arc across the line, and the line whose impedance gives that prospective current."""
    loop_ohms = mains.volts / prospective_a
    line = replace(
        mains,
        line_ohms=min(mains.line_ohms, loop_ohms / 2),
        line_henries=min(mains.line_henries, loop_ohms / 4 / mains.omega),
    )
    cable = Branch(loop_ohms - line.line_ohms, 1e-5, on_s=onset_s)
    arc = with_series_arc(draw, mains, cable, onset_s)
    return line, replace(arc, miss_chance=draw(0, 0.5), contact_chance=0.0)
