"""A running unit, reached over Modbus RTU: a board on a serial port, or an emulated one on a socket."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

import numpy as np
from pymodbus import FramerType, ModbusException
from pymodbus.client import ModbusSerialClient, ModbusTcpClient

from edgefault.data import Recording
from edgefault.device import registers, terminal_registers
from edgefault.device.line import Line
from edgefault.device.registers import Block
from edgefault.errors import InputError, ToolError

# Its failures reach the user as our own errors, once.
logging.getLogger("pymodbus").addHandler(logging.NullHandler())


class Waveform(NamedTuple):
    held: dict[str, Any]  # the `record` block
    samples: np.ndarray  # int16, of shape (frames, channels)
    scores: list[dict[str, Any]]


@dataclass(frozen=True)
class TripRecord:
    event: dict[str, Any]
    samples: np.ndarray  # int16, of shape (frames, channels)
    frames_before: int
    scores: list[dict[str, Any]]
    rows_before: int
    rate_hz: int
    model: dict[str, Any]

    def recording(self) -> Recording:
        amperes = self.samples[:, 0] * (self.model["full_scale_ma"] / 1000 / 32768)
        return Recording.from_arrays(
            {"current": amperes},
            self.rate_hz,
            name=f"event-{self.event['number']}-{self.event['cause']}",
            mains_hz=self.model["mains_hz"],
        )

    def details(self) -> dict[str, Any]:
        return {
            "event": self.event,
            "model": self.model,
            "trip_s": self.frames_before / self.rate_hz,
            "decisions_to_trip": self.rows_before,
            "decisions": self.scores,
        }


class Unit:
    """`port` is a serial port such as /dev/ttyUSB0 or COM3, or socket://HOST:PORT."""

    def __init__(self, port: str, line: Line | None = None) -> None:
        self.port, self.line = port, line or Line()
        self._client = self._open()
        try:
            self.identity = self.read_block(registers.IDENTITY)[0]
            if self.identity.pop("signature") != registers.SIGNATURE:
                raise ToolError(
                    f"{port}: this is not firmware from this version of edgefault. Check the address."
                )
            count = min(self.identity["models"], registers.MODELS.copies)
            self.identity["models"] = self.read_block(registers.MODELS, count)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.close()

    @property
    def is_terminal(self) -> bool:
        """If so, `edgefault.device.terminal.Terminal(unit)` has the rest of what it does."""
        return bool(self.identity["app"] == "ftu")

    def status(self) -> dict[str, Any]:
        return self.read_block(self._block("status"))[0]

    def events(self, most: int | None = None) -> list[dict[str, Any]]:
        """Newest first."""
        block = self._block("events")
        events = self.read_block(block, most or min(self.status()["events"] + 1, block.copies))
        # An event that comes between two requests pushes one already read into the next.
        return list({event["number"]: event for event in events if event["number"]}.values())

    def record(self, event: dict[str, Any]) -> TripRecord | None:
        """The waveform and scores around one of a breaker's `events()`, if it still holds them."""
        if self.is_terminal:
            raise InputError(f"{self.port}: it is a terminal unit. Use Terminal(unit).record.")
        if not (found := self.waveform(event["number"])):
            return None
        held, samples, scores = found
        rate_hz, model = self.identity["rate_hz"], self.identity["models"][0]
        return TripRecord(event, samples, held["frames_before"], scores, held["rows_before"], rate_hz, model)

    def waveform(self, event_number: int) -> Waveform | None:
        record, channels = self._block("record"), self.identity["channels"]
        self.write(record.address, [event_number])
        held = self.read_block(record)[0]
        words = self.read(registers.WAVEFORM.address, held["frames"] * channels)
        scores = self.read_block(registers.SCORES, held.get("rows", 0))
        still = self.read_block(record)[0]
        self.write(record.address, [0])
        if still["event"] != event_number:
            raise ToolError(f"{self.port}: the unit restarted, or another master chose a record. Try again.")
        if not held["frames"] or not still["frames"]:
            return None
        return Waveform(held, np.array(words, np.uint16).view(np.int16).reshape(-1, channels), scores)

    def run_pipeline(self, model_index: int, signal: np.ndarray, most: int | None = None) -> bytes:
        """The decisions that the unit's parity channel makes on `signal`, from reset."""
        self.write(registers.PARITY.address, [model_index])
        frames_at_once = (registers.MOST_WRITTEN - 1) // signal.shape[1]
        decisions: list[bytes] = []
        fed, needed = 0, self.read_block(registers.PARITY)[0]["needed"]
        while fed + needed <= len(signal) and len(decisions) != most:
            for start in range(fed, fed + needed, frames_at_once):
                frames = signal[start : min(start + frames_at_once, fed + needed)]
                self.write(
                    registers.FEED.address, [start & 0xFFFF, *frames.astype(np.uint16).ravel().tolist()]
                )
            fed += needed
            channel = self.read_block(registers.PARITY)[0]
            if (channel["fed"], channel["decisions"]) != (fed, len(decisions) + 1):
                raise ToolError(f"{self.port}: the unit restarted, or another master is using it. Try again.")
            decisions.append(channel["decision"][: channel["decision_bytes"]])
            needed = channel["needed"]
        return b"".join(decisions)

    def _block(self, name: str) -> Block:
        return registers.named(terminal_registers.BLOCKS if self.is_terminal else registers.BLOCKS, name)

    def _open(self) -> ModbusSerialClient | ModbusTcpClient:
        client: ModbusSerialClient | ModbusTcpClient
        if self.port.startswith("socket://"):
            # pyserial opens sockets too, but reads them a byte at a time.
            try:
                url = urlsplit(self.port)
                host, number = url.hostname, url.port
            except ValueError:
                host = number = None
            if not host or not number:
                raise InputError(f"{self.port}: write it as socket://HOST:PORT.")
            client = ModbusTcpClient(host, port=number, framer=FramerType.RTU, timeout=5, retries=2)
        else:
            longest_exchange_s = 11 * 2 * 256 / self.line.baud
            # Linux refuses parity on a pseudo-terminal, such as socat makes.
            is_virtual = Path(self.port).resolve().is_relative_to("/dev/pts")
            client = ModbusSerialClient(
                self.port,
                baudrate=self.line.baud,
                parity="N" if is_virtual else self.line.parity_letter,
                timeout=0.5 + longest_exchange_s,
                retries=2,
            )
        if not client.connect():
            raise ToolError(
                f"{self.port}: cannot open the port. Check its name (`pio device list` lists them), "
                "that you may use it, and that no other program has it open."
            )
        return client

    def read_block(self, block: Block, copies: int = 1) -> list[dict[str, Any]]:
        return block.decode(self.read(block.address, copies * block.registers, block.registers))

    def read(self, address: int, count: int, keep_together: int = 1) -> list[int]:
        step = registers.MOST_READ // keep_together * keep_together
        words: list[int] = []
        for start in range(0, count, step):
            size = min(step, count - start)
            words += self._ask(self._client.read_holding_registers, address + start, count=size).registers
        if len(words) != count:
            raise ToolError(
                f"{self.port}: asked for {count} registers and got {len(words)}. Check the address."
            )
        return words

    def write(self, address: int, words: list[int]) -> None:
        self._ask(self._client.write_registers, address, values=words)

    def _ask(self, request: Any, address: int, **details: Any) -> Any:
        try:
            reply = request(address, device_id=self.line.modbus_address, **details)
        except (ModbusException, OSError) as error:
            raise ToolError(
                f"{self.port}: no answer from {self.line}. Check the power, the wiring, and that "
                "--modbus-address, --baud and --serial-parity are as deployed."
            ) from error
        if reply.isError():
            raise ToolError(
                f"{self.port}: register {address} was refused (Modbus exception {reply.exception_code}). "
                "Check that this unit runs edgefault's firmware, and has no other master."
            )
        return reply
