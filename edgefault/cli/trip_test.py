from typing import Annotated, Any

import typer

from edgefault.cli import common


def command(
    model: common.ModelName,
    hours: Annotated[float, typer.Option(help="Simulated household hours that must not trip.")] = 1.0,
    trials: Annotated[int, typer.Option(help="Trials of each case.")] = 20,
    seed: common.Seed = 1,
    as_json: common.AsJson = False,
) -> None:
    """Run IEC 62606's cases on simulated circuits through the firmware's C (pre-compliance)."""
    from edgefault.api.model import load
    from edgefault.api.trip_test import trip_test

    result = trip_test(load(model), hours=hours, trials=trials, seed=seed)
    lines = [
        f"{'kind':10}{'load':38}{'amperes':>8}{'worst':>10}{'limit':>10}",
        *map(_describe, result["cases"]),
        f"False trips: {result['false_trips']} in the switching cases and "
        f"{result['normal_hours']:g} household hours",
        *(
            f"  {trip['load']}: {trip['cause']} at {trip['trip_s']:.2f} s"
            for trip in result["false_trip_details"]
        ),
        "Passed." if result["passed"] else "FAILED.",
        result["notice"],
    ]
    common.show(result, as_json, "\n".join(lines))
    raise typer.Exit(0 if result["passed"] else 1)


def _describe(case: dict[str, Any]) -> str:
    worst = "no trip" if case["trip_s"] is None else f"{1000 * case['trip_s']:.0f} ms"
    pulses = (
        f"  {case['half_cycles']} of {case['limit_half_cycles']} half cycles" if "half_cycles" in case else ""
    )
    verdict = "" if case["passed"] else f"  FAILED {case['failed_trials']} trials"
    heading = f"{case['kind']:10}{case['load']:38}{case['current_a']:8g}"
    return f"{heading}{worst:>10}{1000 * case['limit_s']:7.0f} ms{pulses}{verdict}"
