"""What a deployment may choose, besides its models and its board."""

from dataclasses import dataclass, fields
from typing import Any

from edgefault.device.line import Line
from edgefault.errors import InputError

LONGEST_PULSE_MS = 500


@dataclass(frozen=True)
class Settings(Line):
    full_scale_a: float | None = None
    """The current at either end of the ADC's range; by default, the model's own."""
    trip_active: str = "high"
    trip_pulse_ms: int = 0
    """0 holds the trip pin for as long as the latch is set."""
    rs485_pin: str | None = None
    """High while the unit sends."""

    def __post_init__(self) -> None:
        super().__post_init__()
        scale = self.full_scale_a
        if scale is not None and not (isinstance(scale, int | float) and 0 < scale < 1e6):
            raise InputError(f"the sensor's full scale is {scale!r}. Give it in amperes, above 0.")
        if self.trip_active not in ("high", "low"):
            raise InputError(f"the trip pin's active level is {self.trip_active!r}. Choose high or low.")
        if type(self.trip_pulse_ms) is not int or not 0 <= self.trip_pulse_ms <= LONGEST_PULSE_MS:
            raise InputError(
                f"the trip pulse is {self.trip_pulse_ms!r} ms. "
                f"Give 1 to {LONGEST_PULSE_MS}, or 0 for a level."
            )


def make_settings(values: dict[str, Any]) -> Settings:
    names = [field.name for field in fields(Settings)]
    if unknown := [name for name in values if name not in names]:
        raise InputError(f"there is no setting {unknown[0]!r}. The settings are board, {', '.join(names)}.")
    if isinstance(pin := values.get("rs485_pin"), str):
        values = {**values, "rs485_pin": None if pin.lower() == "none" else pin.upper()}
    return Settings(**values)
