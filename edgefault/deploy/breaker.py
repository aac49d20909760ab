"""What the breaker's firmware needs to be told."""

from edgefault.deploy.contract import Deployable
from edgefault.deploy.design import App, Design
from edgefault.device import registers


def _half_cycle_s(model: Deployable) -> float:
    return 0.5 / model.identity["mains_hz"]


def _constants(design: Design) -> dict[str, int | list[int]]:
    (model,) = design.models
    decisions_after = 4
    frames_a_decision = design.rate_hz * _half_cycle_s(model)
    return {
        "BREAKER_FULL_SCALE_MA": round(1000 * model.identity["full_scale_a"]),
        "BREAKER_TRIP_PULSE_MS": design.settings.trip_pulse_ms,
        "BREAKER_INJECT_MA": round(1000 * design.board.inject_a) if design.board.inject else 0,
        "BREAKER_DECISIONS_AFTER": decisions_after,
        "BREAKER_FRAMES_BEFORE": round((registers.SCORES.copies - decisions_after) * frames_a_decision),
        "BREAKER_FRAMES_AFTER": round(decisions_after * frames_a_decision),
    }


def _summary(design: Design) -> list[str]:
    board, settings, identity = design.board, design.settings, design.models[0].identity
    manner = f"{settings.trip_pulse_ms} ms pulse" if settings.trip_pulse_ms else "held level"
    return [
        f"Mains     {identity['mains_hz']:g} Hz, sampled at {identity['rate_hz']:g} Hz",
        f"Scale     +/-{identity['full_scale_a']:g} A full scale on {board.adc[0]}",
        f"Trip      {board.trip}, active {settings.trip_active}, {manner}",
    ]


BREAKER = App(
    name="breaker",
    tasks=("arc",),
    channels=1,
    output="trip",
    settings=("trip_active", "trip_pulse_ms"),
    blocks=registers.BLOCKS,
    watchdog_ms=64,  # so even a hang that only the watchdog notices ends inside the shortest limit, 120 ms
    record_slots=5,
    weight_room_bytes=108 * 1024,
    tensor_room_bytes=64 * 1024,  # one arena protects; another serves the self-test and the parity channel
    parity_decisions=10_000,
    wire_decisions=32,  # at 115,200 baud, a half cycle of 100 kHz samples takes about 0.4 s to send
    profile_decisions=1024,
    rate_hz=lambda design: round(design.models[0].identity["rate_hz"]),
    deadline_s=_half_cycle_s,
    full_scale_a=lambda design: design.settings.full_scale_a or design.models[0].identity["full_scale_a"],
    constants=_constants,
    summary=_summary,
    adc_signals=lambda design, data, reading: list(design.models[0].read_signals(data, **reading)),
)
