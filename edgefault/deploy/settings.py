"""What a deployment may choose, besides its models and its board."""

import re
from dataclasses import dataclass, fields
from typing import Any

from edgefault.device import terminal_registers
from edgefault.device.line import Line
from edgefault.errors import InputError

LONGEST_PULSE_MS = 500
_METER_BYTES = 2 * terminal_registers.SITE.pick("meter")[0].registers


def transformer_ratio(ratio: str) -> float:
    found = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?)(?: *[/:] *(\d{1,9}(?:\.\d{1,9})?))?", ratio.strip())
    primary, secondary = (float(found[1]), float(found[2] or 1)) if found else (0, 0)
    if not 0 < secondary <= primary:
        raise InputError(f"the transformer ratio is {ratio!r}. Write it as primary/secondary, like 600/5.")
    return primary / secondary


@dataclass(frozen=True)
class Settings(Line):
    full_scale_a: float | None = None
    """The current at either end of the ADC's range; by default, the model's own."""
    trip_active: str = "high"
    trip_pulse_ms: int = 0
    """0 holds the trip pin for as long as the latch is set."""
    rs485_pin: str | None = None
    """High while the unit sends."""
    meter: str | None = None
    """The bus at which a terminal unit stands."""
    ct_ratio: str | None = None
    vt_ratio: str | None = None
    line_kv: float | None = None
    """Between phases. This and `mains_hz` are by default the locate model's."""
    mains_hz: int | None = None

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
        self._check_site()

    def _check_site(self) -> None:
        for ratio in filter(None, (self.ct_ratio, self.vt_ratio)):
            transformer_ratio(ratio)
        if self.ct_ratio and self.full_scale_a:
            raise InputError("the CT ratio and the full scale both set the scale of the currents. Give one.")
        if self.meter and not (self.meter.isprintable() and len(self.meter.encode()) <= _METER_BYTES):
            raise InputError(
                f"the meter is {self.meter!r}. Give a bus's name, of up to {_METER_BYTES} bytes."
            )
        kv = self.line_kv
        if kv is not None and not (isinstance(kv, int | float) and 0.1 <= kv <= 800):
            raise InputError(f"the line's voltage is {kv!r} kV. Give 0.1 to 800, between phases.")
        if self.mains_hz not in (None, 50, 60):
            raise InputError(f"the mains frequency is {self.mains_hz!r}. Choose 50 or 60.")


def make_settings(values: dict[str, Any], earlier: dict[str, Any] | None = None) -> Settings:
    """`earlier` gives those that `values` leaves out."""
    rescaled = {"ct_ratio": None, "full_scale_a": None} if {"ct_ratio", "full_scale_a"} & {*values} else {}
    values = {**(earlier or {}), **rescaled, **values}
    names = [field.name for field in fields(Settings)]
    if unknown := [name for name in values if name not in names]:
        raise InputError(f"there is no setting {unknown[0]!r}. The settings are board, {', '.join(names)}.")
    for name in ("rs485_pin", "meter", "ct_ratio", "vt_ratio"):
        if values.get(name) is not None:
            text = str(values[name]).strip()
            values[name] = (
                None if text.lower() in ("none", "") else text.upper() if name == "rs485_pin" else text
            )
    return Settings(**values)
