"""What the terminal unit's firmware needs to be told."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgefault.data import Recording, find_recordings, read, resample
from edgefault.deploy.design import App, Design
from edgefault.deploy.settings import transformer_ratio
from edgefault.device import terminal_registers
from edgefault.device.board import CPU_HZ
from edgefault.errors import InputError
from edgefault.reference.cause.window import WAVE_FRAMES
from edgefault.reference.disturbance import CHANNELS, CYCLE_FRAMES, NOMINAL_COUNTS

EVENT_INSTRUCTIONS = 8_000_000
HISTORY_FRAMES = 240 * CYCLE_FRAMES  # with the disturbances set aside, it fills the AXI SRAM
GAIN_BITS = 13
# The ADC's range over the nominal peak voltage. In an earth fault the healthy phases reach 1.73 and ring.
_HEADROOMS = (2, 10)
_SAME_VOLTAGE = 0.05


@dataclass(frozen=True)
class Station:
    """The unit's place on the line."""

    design: Design

    @property
    def _model(self) -> dict[str, Any]:
        return self.design.models[0].identity

    @property
    def mains_hz(self) -> int:
        return int(self.design.settings.mains_hz or self._model["mains_hz"])

    @property
    def line_v(self) -> float:
        line_kv = self.design.settings.line_kv
        return float(1000 * line_kv if line_kv else self._model["mains_v"])

    @property
    def peak_v(self) -> float:
        return float(self.line_v * (2 / 3) ** 0.5)

    @property
    def record_full_scale_v(self) -> float:
        return self.peak_v * 32768 / NOMINAL_COUNTS

    @property
    def adc_full_scale_v(self) -> float:
        ratio = self.design.settings.vt_ratio
        return transformer_ratio(ratio) * self.design.board.input_v if ratio else self.record_full_scale_v

    @property
    def why_no_section(self) -> str:
        meter, model = self.design.settings.meter, self._model
        if meter is None:
            return "--meter was not given"
        if meter not in model["meters"]:
            return f"the model is for the meter at bus {model['meters'][0]} of {model['feeder']}"
        if self.mains_hz != model["mains_hz"] or abs(self.line_v / model["mains_v"] - 1) > _SAME_VOLTAGE:
            return f"the model is for {model['mains_v'] / 1000:g} kV at {model['mains_hz']} Hz"
        return ""

    @property
    def names(self) -> bytes:
        locate: Any = self.design.models[0]
        names = {
            "sections": list(locate.specification.setup.site.feeder.sections),
            "causes": self.design.models[1].identity["classes"],
        }
        return json.dumps(names, ensure_ascii=False, separators=(",", ":")).encode()

    def digitise(self, recording: Recording) -> np.ndarray:
        """A recording of primary volts and amperes, as the unit's ADC would see it."""
        rate_hz = self.design.rate_hz
        values = np.column_stack(
            [resample(recording.signal(r), recording.rate_hz, rate_hz) for r in CHANNELS]
        )
        counts = values * 32768 / np.repeat([self.adc_full_scale_v, self._model["full_scale_a"]], 3)
        return np.clip(np.rint(counts), -32768, 32767).astype(np.int16)


def _full_scale_a(design: Design) -> float:
    station, settings, model = Station(design), design.settings, design.models[0].identity
    if len(model["meters"]) > 1:
        raise InputError(
            f"the locate model needs {len(model['meters'])} meters, and a unit has one. Deploy a one-meter "
            "model, such as `locate`, to each unit, and give this one to `edgefault collect`."
        )
    headroom = station.adc_full_scale_v / station.peak_v
    if not _HEADROOMS[0] <= headroom <= _HEADROOMS[1]:
        raise InputError(
            f"with a VT of {settings.vt_ratio} and the board's input_v of {design.board.input_v:g} V, "
            f"the ADC spans {headroom:.3g} times the peak voltage of a {station.line_v / 1000:g} kV line. "
            f"It must span {_HEADROOMS[0]} to {_HEADROOMS[1]} times. Check --vt-ratio, --line-kv and input_v."
        )
    if len(station.names) > 2 * terminal_registers.NAMES.copies:
        raise InputError("the names of the sections and the causes take over 32 KB. Shorten them.")
    if settings.ct_ratio:
        return transformer_ratio(settings.ct_ratio) * design.board.input_a
    return float(settings.full_scale_a or model["full_scale_a"])


def _constants(design: Design) -> dict[str, int | list[int]]:
    station, model = Station(design), design.models[0].identity
    names = station.names
    site = {
        **model,
        "meter": design.settings.meter or "",
        "names_sections": not station.why_no_section,
        "mains_hz": station.mains_hz,
        "line_v": round(station.line_v),
        "full_scale_mv": round(1000 * station.record_full_scale_v),
        "history_ms": 1000 * HISTORY_FRAMES // design.rate_hz,
        "names_bytes": len(names),
    }
    return {
        "FTU_FULL_SCALE_MA": round(1000 * model["full_scale_a"]),
        "FTU_FULL_SCALE_V": round(station.record_full_scale_v),
        "FTU_GAIN_BITS": GAIN_BITS,
        "FTU_VOLTAGE_GAIN": round(station.adc_full_scale_v / station.record_full_scale_v * 2**GAIN_BITS),
        "FTU_NAMES_SECTIONS": not station.why_no_section,
        "FTU_HISTORY_FRAMES": HISTORY_FRAMES,
        "FTU_RECORD_FRAMES": WAVE_FRAMES,
        "FTU_SITE_WORDS": terminal_registers.SITE.encode(site),
        "FTU_NAMES_WORDS": np.frombuffer(names + b"\0" * (len(names) % 2), ">u2").tolist(),
    }


def _summary(design: Design) -> list[str]:
    station, board, model = Station(design), design.board, design.models[0].identity
    sections = f"of {model['feeder']}, with ties {model['ties']} and {model['earthing']} earthing"
    return [
        f"Mains     {station.line_v / 1000:g} kV at {station.mains_hz} Hz, sampled at {design.rate_hz} Hz",
        f"Voltages  +/-{station.adc_full_scale_v:.0f} V primary full scale on {', '.join(board.adc[:3])}",
        f"Currents  +/-{model['full_scale_a']:g} A primary full scale on {', '.join(board.adc[3:6])}",
        f"Meter     {f'bus {design.settings.meter}' if design.settings.meter else 'not given'}",
        f"Sections  {f'not named: {station.why_no_section}' if station.why_no_section else sections}",
        f"Indicator {board.indicator}, active high. The unit does not trip.",
    ]


def _adc_signals(design: Design, data: list[Any], reading: dict[str, Any]) -> list[np.ndarray]:
    return [Station(design).digitise(read(path, **reading)) for path in find_recordings(data)]


TERMINAL = App(
    name="ftu",
    tasks=("locate", "cause"),
    channels=len(CHANNELS),
    output="indicator",
    settings=("meter", "ct_ratio", "vt_ratio", "line_kv", "mains_hz"),
    blocks=terminal_registers.BLOCKS,
    watchdog_ms=500,
    record_slots=15,  # they fill SRAM1 to SRAM3
    weight_room_bytes=56 * 1024,
    tensor_room_bytes=32 * 1024,
    parity_decisions=200,
    wire_decisions=2,  # a record takes 2 s to send
    profile_decisions=24,
    rate_hz=lambda design: CYCLE_FRAMES * Station(design).mains_hz,
    deadline_s=lambda _: EVENT_INSTRUCTIONS / CPU_HZ,
    full_scale_a=_full_scale_a,
    constants=_constants,
    summary=_summary,
    adc_signals=_adc_signals,
)
