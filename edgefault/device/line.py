"""The serial settings that a unit and its master must share."""

from dataclasses import dataclass

from edgefault.errors import InputError

# Any faster, and the USART's FIFO would fill while a decision holds off its interrupt. Any slower, and its
# divider would not fit.
BAUD_RATES = (2400, 4800, 9600, 14400, 19200, 38400, 57600, 115200)
PARITIES = ("even", "odd", "none")


@dataclass(frozen=True)
class Line:
    """Eight data bits and one stop bit."""

    modbus_address: int = 1
    baud: int = 115200
    serial_parity: str = "even"

    def __post_init__(self) -> None:
        if type(self.modbus_address) is not int or not 1 <= self.modbus_address <= 247:
            raise InputError(f"the Modbus address is {self.modbus_address!r}. Give one from 1 to 247.")
        if type(self.baud) is not int or self.baud not in BAUD_RATES:
            raise InputError(
                f"the baud rate is {self.baud!r}. Choose from {', '.join(map(str, BAUD_RATES))}."
            )
        if self.serial_parity not in PARITIES:
            raise InputError(
                f"the serial parity is {self.serial_parity!r}. Choose from {', '.join(PARITIES)}."
            )

    @property
    def parity_letter(self) -> str:
        return self.serial_parity[0].upper()

    def __str__(self) -> str:
        return f"Modbus address {self.modbus_address} at {self.baud} baud, 8{self.parity_letter}1"
