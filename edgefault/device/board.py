"""A board: the clock and the pins, from a small TOML file."""

import re
import tomllib
from dataclasses import MISSING, dataclass, fields, replace
from pathlib import Path

from edgefault.errors import InputError
from edgefault.paths import FIRMWARE

CPU_HZ = 400_000_000
_VCO_HZ = 2 * CPU_HZ
# From ST's pin data for the STM32H750.
ADC1_CHANNELS = {
    **{"PA0": 16, "PA1": 17, "PA2": 14, "PA3": 15, "PA4": 18, "PA5": 19, "PA6": 3, "PA7": 7, "PB0": 9},
    **{"PB1": 5, "PC0": 10, "PC1": 11, "PC4": 4, "PC5": 8, "PF11": 2, "PF12": 6},
}
_TX_USARTS = {"PA9": 1, "PB6": 1, "PA2": 2, "PD5": 2, "PB10": 3, "PC10": 3, "PD8": 3, "PC6": 6, "PG14": 6}
_RX_USARTS = {"PA10": 1, "PB7": 1, "PA3": 2, "PD6": 2, "PB11": 3, "PC11": 3, "PD9": 3, "PC7": 6, "PG9": 6}
PIN_ROLES = ("trip", "indicator", "tx", "rx", "led", "button", "inject")
_RESERVED = {"PA13": "the debugger", "PA14": "the debugger", "PH0": "the crystal", "PH1": "the crystal"}
_PULLED_AT_RESET = ("PA15", "PB3", "PB4")  # JTAG


def pin_number(pin: object) -> int:
    """16 * port + number, where port A is 0."""
    found = re.fullmatch(r"P([A-K])(1[0-5]|[0-9])", pin) if isinstance(pin, str) else None
    if not found:
        raise InputError(f"{pin!r} is not a pin. Write it like PA0 or PE15.")
    return 16 * (ord(found[1]) - ord("A")) + int(found[2])


@dataclass(frozen=True)
class Board:
    name: str
    clock_hz: int
    adc: list[str]
    tx: str
    rx: str
    trip: str | None = None
    indicator: str | None = None
    clock_bypass: bool = False  # an oscillator, not a crystal
    led: str | None = None
    led_active: str = "high"
    button: str | None = None
    button_active: str = "high"
    inject: str | None = None
    inject_a: float = 0.5  # the step in the reading when that pin goes high
    # What the terminal unit's inputs take at the ADC's full scale, from the CTs and the VTs.
    input_a: float = 150.0
    input_v: float = 240.0

    def __post_init__(self) -> None:
        self._check_values()
        self.check_pins()
        for pin in self.adc:
            if pin not in ADC1_CHANNELS:
                raise InputError(f"{pin} is not an input of ADC1. Choose from {', '.join(ADC1_CHANNELS)}.")
        for role, pin, usarts in (("tx", self.tx, _TX_USARTS), ("rx", self.rx, _RX_USARTS)):
            if pin not in usarts:
                raise InputError(f"{pin} cannot be {role}. Choose from {', '.join(usarts)}.")
        if _RX_USARTS[self.rx] != self.usart:
            raise InputError(
                f"tx is on USART{self.usart} and rx on USART{_RX_USARTS[self.rx]}. Use one USART."
            )
        if self.trip in _PULLED_AT_RESET:
            raise InputError(f"the debug port drives or pulls {self.trip} at reset. Give trip another pin.")
        self.pll()

    def _check_values(self) -> None:
        demands = {
            "name": (isinstance(self.name, str) and len(self.name.splitlines()) == 1, "one line of text"),
            "clock_hz": (
                type(self.clock_hz) is int and 4e6 <= self.clock_hz <= 48e6,
                "4_000_000 to 48_000_000",
            ),
            "clock_bypass": (isinstance(self.clock_bypass, bool), "true or false"),
            "adc": (isinstance(self.adc, list) and self.adc, 'a list of pins, like ["PA0"]'),
            "led_active": (self.led_active in ("high", "low"), '"high" or "low"'),
            "button_active": (self.button_active in ("high", "low"), '"high" or "low"'),
            # Any more, on top of a small load, could count towards a trip.
            "inject_a": (isinstance(self.inject_a, int | float) and 0.1 <= self.inject_a <= 1, "0.1 to 1"),
            "input_a": (isinstance(self.input_a, int | float) and 0 < self.input_a < 1e4, "amperes, above 0"),
            "input_v": (isinstance(self.input_v, int | float) and 0 < self.input_v < 1e4, "volts, above 0"),
        }
        for key, (met, wanted) in demands.items():
            if not met:
                raise InputError(f"{key} is {getattr(self, key)!r}. It must be {wanted}.")

    def check_pins(self, **more: str | None) -> None:
        """That each pin exists and has one use."""
        roles = [(role, getattr(self, role)) for role in PIN_ROLES]
        uses = dict(_RESERVED)
        for role, pin in [*(("adc", pin) for pin in self.adc), *roles, *more.items()]:
            if pin is not None:
                pin_number(pin)
                if pin in uses:
                    raise InputError(f"{pin} is wanted for both {uses[pin]} and {role}. Choose another pin.")
                uses[pin] = role

    def as_used(self, channels: int, output: str) -> "Board":
        """Without the inputs and the output that belong to another app."""
        trip, indicator = (self.trip, None) if output == "trip" else (None, self.indicator)
        return replace(self, adc=self.adc[:channels], trip=trip, indicator=indicator)

    @property
    def usart(self) -> int:
        return _TX_USARTS[self.tx]

    def pll(self) -> tuple[int, int, int]:
        """The PLL's divider, its multiplier, and the code of its input range (2-4, 4-8 or 8-16 MHz)."""
        for divide in range(1, 64):
            multiply, left = divmod(_VCO_HZ * divide, self.clock_hz)
            input_mhz = self.clock_hz / divide / 1e6
            if not left and 2 <= input_mhz <= 16:
                return divide, multiply, 1 + (input_mhz > 4) + (input_mhz > 8)
        raise InputError(
            f"no PLL setting makes 400 MHz from {self.clock_hz} Hz. Use 8, 12, 16, 24 or 25 MHz."
        )


def board_file(board: str | Path) -> Path:
    """The file of a board that is given by name or by path."""
    shipped = {path.stem: path for path in sorted((FIRMWARE / "boards").glob("*.toml"))}
    path = shipped.get(str(board).lower(), Path(board))
    if not path.is_file():
        raise InputError(f"{board}: no such board. Choose from {', '.join(shipped)}, or give a .toml file.")
    return path


def read_board(path: Path) -> Board:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path}: it is not TOML in UTF-8: {error}. Start from a shipped board's file."
        ) from error
    keys = {field.name: field.default is MISSING for field in fields(Board)}
    if unknown := [key for key in values if key not in keys]:
        raise InputError(f"{path}: a board has no {unknown[0]!r}. The keys are {', '.join(keys)}.")
    if missing := [key for key, required in keys.items() if required and key not in values]:
        raise InputError(f"{path}: it does not give {', '.join(missing)}. Add a line for each.")
    try:
        return Board(**values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
