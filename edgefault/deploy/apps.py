"""The firmware applications, and what each needs to be told."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from edgefault.deploy.contract import Deployable
from edgefault.deploy.settings import Settings
from edgefault.device import registers
from edgefault.device.board import Board
from edgefault.errors import InputError


@dataclass(frozen=True)
class App:
    name: str
    """Its folder under firmware_stm32/apps, and its PlatformIO environment."""
    tasks: tuple[str, ...]
    channels: int
    watchdog_ms: int
    constants: Callable[["Design"], dict[str, int]]
    deadline_s: Callable[[Deployable], float]
    """How long a decision may take."""


@dataclass(frozen=True)
class Design:
    """Everything that decides what a firmware image holds."""

    app: App
    models: Sequence[Deployable]
    board: Board
    settings: Settings

    @property
    def rate_hz(self) -> int:
        return max(round(model.identity["rate_hz"]) for model in self.models)


def _half_cycle_s(model: Deployable) -> float:
    return 0.5 / model.identity["mains_hz"]


def _breaker_constants(design: Design) -> dict[str, int]:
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


# At 64 ms, even a hang that only the watchdog notices ends inside the shortest trip limit, 120 ms.
APPS = (App("breaker", ("arc",), 1, watchdog_ms=64, constants=_breaker_constants, deadline_s=_half_cycle_s),)


def app_for(tasks: Sequence[str]) -> App:
    for app in APPS:
        if sorted(app.tasks) == sorted(tasks):
            return app
    known = "; ".join(f"the {app.name} takes one {' and one '.join(app.tasks)} model" for app in APPS)
    raise InputError(f"no firmware runs these models ({', '.join(tasks) or 'none given'}): {known}.")
