"""What `predict` says of an event."""

from typing import Any

import numpy as np

from edgefault.errors import InputError
from edgefault.reference.disturbance import PRE_TRIGGER_FRAMES
from edgefault.reference.locate import decision as cascade
from edgefault.tasks.locate.meters import MeteredEvent
from edgefault.tasks.locate.records import NO_HEALTHY_CYCLE, Prepared, prepare
from edgefault.tasks.locate.setup import Setup
from edgefault.tasks.task import Pipeline

_WHY_NO_SECTION = {
    cascade.METER_MISSING: "A meter's record is all zeros.",
    cascade.NO_HEALTHY_CYCLE: NO_HEALTHY_CYCLE,
}
_MISFIT = (
    "The records do not fit the model's feeder. Check that each comes from its meter, that no CT is "
    "reversed, and that the ties are {ties}."
)
_NOTHING_MORE: dict[str, Any] = {
    "phases": "",
    "section": None,
    "section_confidence": None,
    "sections": [],
    "onset_s": None,
}


def answer(setup: Setup, pipeline: Pipeline, event: MeteredEvent) -> dict[str, Any]:
    """For the first fault in the recordings."""
    prepared = prepare(setup, event)
    if not prepared.strongest().strength:
        return _normal(event, prepared, 1.0, "Nothing triggered.")
    signal = np.concatenate([cut.record for cut in prepared.cuts])
    if pipeline.is_worth_compiling(10 * setup.front.meters * len(prepared.cuts)):
        decisions = np.frombuffer(pipeline.native.run(signal), cascade.DECISION)
    else:
        decisions = pipeline.specification.reference_decisions(pipeline.graph, signal)
    faults = np.flatnonzero(decisions["type"])
    if not len(faults):
        return _normal(event, prepared, _share(decisions["confidence"].min()), "")

    decision, cut = decisions[faults[0]], prepared.cuts[faults[0]]
    lead = int(decision["lead_meter"])
    phases = cascade.phase_names(decision["phases"])
    if prepared.signals[lead].swapped_bc:
        phases = "".join(sorted(phases.translate(str.maketrans("BC", "CB"))))
    onset = cut.triggers[lead] - PRE_TRIGGER_FRAMES + int(decision["onset_frame"])
    found = {
        "label": cascade.TYPES[decision["type"]],
        "confidence": _share(decision["confidence"]),
        **_NOTHING_MORE,
    }
    found |= {"phases": phases, "onset_s": round(max(onset, 0) / prepared.signals[lead].rate_hz, 4)}
    if doubt := prepared.doubt or cut.doubt or _WHY_NO_SECTION.get(int(decision["verdict"])):
        return found | {"note": f"No section. {doubt}"}
    return found | _sections(setup, decision)


def _normal(event: MeteredEvent, prepared: Prepared, confidence: float, note: str) -> dict[str, Any]:
    if prepared.unjudged:
        raise InputError(f"{event.name}: {prepared.unjudged}")
    return {"label": "normal", "confidence": confidence, **_NOTHING_MORE, "note": note}


def _share(confidence: np.integer) -> float:
    return int(confidence) / cascade.CERTAIN


def _sections(setup: Setup, decision: np.void) -> dict[str, Any]:
    ranked: list[dict[str, Any]] = [
        {"section": setup.site.feeder.sections[section], "confidence": _share(confidence)}
        for section, confidence in zip(decision["sections"], decision["section_confidences"], strict=True)
        if section != cascade.NO_SECTION
    ]
    if decision["verdict"] == cascade.LOCATED:
        best = ranked[0]
        return {
            "section": best["section"],
            "section_confidence": best["confidence"],
            "sections": ranked,
            "note": "",
        }
    note = (
        "Likeliest: " + ", ".join(f"{entry['section']} ({entry['confidence']:.0%})" for entry in ranked) + "."
    )
    if decision["verdict"] == cascade.MISFIT:
        note = _MISFIT.format(ties="closed" if setup.site.ties_closed else "open")
    return {"section": "uncertain", "sections": ranked, "note": note}
