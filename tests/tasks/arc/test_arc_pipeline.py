import numpy as np
import pytest

import edgefault
from edgefault.reference.arc.trip import Cause

MODEL = edgefault.load("arc")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"model_rate_hz": 5000, "mains_hz": 60},
        {"model_rate_hz": 30_001, "mains_v": 120, "full_scale_a": 40},
    ],
)
def test_the_c_equals_the_reference_however_the_signal_is_cut(settings):
    model, causes = MODEL.with_settings(**settings), set()
    for signal in model.parity_signals(1200, seed=0):
        expected = model.reference_decisions(signal)
        cuts = np.sort(np.random.default_rng(0).integers(0, len(signal), 20))
        assert b"".join(model.pipeline.native.stream(np.split(signal, cuts))) == expected.tobytes()
        causes |= set(expected["cause"])
    assert causes == set(Cause)


def test_the_shipped_model_is_within_its_weight_budget():
    assert MODEL.pipeline.graph.weight_bytes <= 12 * 1024


def test_the_trip_test_gives_each_kind_of_case_its_limit(cli):
    finished = cli("trip-test", "arc", "--trials", 2, "--hours", 0.01, "--json")
    result = finished.json
    assert finished.code == (0 if result["passed"] else 1)
    assert {case["kind"] for case in result["cases"]} == {"series", "masked", "closing", "parallel"}
    series = {case["current_a"]: case for case in result["cases"] if case["kind"] == "series"}
    assert [case["limit_s"] for case in series.values()] == [1, 0.5, 0.25, 0.15, 0.12, 0.12]
    assert all(0 < case["trip_s"] <= case["limit_s"] / 2 for case in series.values())
    assert (result["false_trips"], result["switching_events"]) == (0, 6)
    assert "Pre-compliance" in result["notice"]


def test_the_trip_test_fails_a_breaker_that_never_trips(cli, monkeypatch):
    monkeypatch.setattr("edgefault.tasks.arc.trip_test.trip_time_s", lambda *_: None)
    finished = cli("trip-test", "arc", "--trials", 1, "--hours", 0)
    assert finished.code == 1
    assert "no trip" in finished.out
