"""The whole chip in Renode, with a bench around it: a signal generator, a button, a pin logger and a wire."""

import os
import queue
import re
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from edgefault.device.board import Board, pin_number
from edgefault.device.line import Line
from edgefault.device.unit import Unit
from edgefault.errors import ToolError
from edgefault.paths import FIRMWARE

SILENCE = 256  # between frames, for `flood`
# By USART: its address, its interrupt, and the RCC register and bit that clock it.
_USARTS = {
    1: (0x4001_1000, 37, 0xF0, 4),
    2: (0x4000_4400, 38, 0xE8, 17),
    3: (0x4000_4800, 39, 0xE8, 18),
    6: (0x4001_1400, 71, 0xF0, 5),
}
_VOLATILE_RAM = {0x0000_0000: 64, 0x2000_0000: 128, 0x2400_0000: 512, 0x3000_0000: 288}  # address: KB
_BACKUP_RAM = {0x3880_0000: 4}
_PROMPT = re.compile(rb"\((monitor|chip)\) $")
_PATIENCE_S = 120  # for a command, and again for each emulated second
# Reads and writes of addresses where the chip has nothing are only warnings to Renode.
_COMPLAINT = re.compile(r"\[ERROR\]|non existing peripheral")


def renode_command() -> tuple[str, dict[str, str]]:
    """The program, and the environment that it needs."""
    given = os.environ.get("EDGEFAULT_RENODE")
    program = shutil.which("renode")
    if given:
        program = shutil.which(
            "renode", path=os.pathsep.join([given, str(Path(given, "bin"))])
        ) or shutil.which(given)
    if not program:
        raise ToolError(
            f"Renode is not {f'at EDGEFAULT_RENODE, {given}' if given else 'on the PATH'}. "
            "Install it with `micromamba create -p FOLDER -c conda-forge renode-cli`, "
            "and set EDGEFAULT_RENODE to that folder."
        )
    prefix = Path(program).resolve().parents[1]
    # conda-forge's launcher counts on an activated environment.
    conda = {"CONDA_PREFIX": str(prefix), "DOTNET_ROOT": str(prefix / "lib" / "dotnet")}
    return str(Path(program).absolute()), {
        **os.environ,
        **(conda if (prefix / "lib" / "dotnet").is_dir() else {}),
    }


class Edge(NamedTuple):
    time_s: float
    """Emulated time since sampling first started after the last power-on."""
    state: str
    """high, low or floating."""


class Renode:
    """Time passes only in `run_for` and `running`. The monitor is on a pipe, and the wire on loopback."""

    def __init__(self, elf: Path, board: Board, line: Line) -> None:
        program, environment = renode_command()
        self.board, self._line = board, line
        self._lines_checked = 0
        self._scratch = tempfile.TemporaryDirectory(prefix="edgefault-", ignore_cleanup_errors=True)
        self._folder = Path(self._scratch.name)
        self._process = subprocess.Popen(
            [program, "--disable-gui", "--console", "--plain", "--hide-log", "--config", "config"],
            cwd=self._folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
        )
        self._output: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._collect_output, daemon=True).start()
        try:
            self._await_prompt()
            self._assemble()
            self.port = f"socket://127.0.0.1:{int(self.command('usart Listen'), 16)}"
            self.flash(elf)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        assert self._process.stdin
        self._process.stdin.close()
        self._scratch.cleanup()

    def flash(self, elf: Path) -> None:
        """Load an image, and power the chip on."""
        shutil.copy(elf, self._folder / "firmware.elf")
        self.command("sysbus LoadELF @firmware.elf")
        self.power_cycle()

    def power_cycle(self, *, battery: bool = False) -> None:
        """Fill the RAM with noise, drop the queued signal, and forget the pins' history."""
        noise = np.random.default_rng(0)
        for address, kilobytes in (_VOLATILE_RAM if battery else _VOLATILE_RAM | _BACKUP_RAM).items():
            (self._folder / "noise.bin").write_bytes(noise.bytes(1024 * kilobytes))
            self.command(f"sysbus LoadBinary @noise.bin {address:#x}")
        self.command("adc1 Unplug")
        self.command("rcc Announce true")
        self.command("machine Reset")
        (self._folder / "pins.log").write_bytes(b"")

    def reset(self) -> None:
        """Pulse the reset pin."""
        self.command("rcc Announce false")
        self.command("machine Reset")

    def play(self, samples: np.ndarray) -> None:
        """Queue int16 frames for the ADC. After them it sees an idle circuit."""
        self._send_file("adc1 Play", samples.astype("<i2"))

    def flood(self, items: np.ndarray) -> None:
        """Queue bytes and SILENCEs for the UART, which come as fast as the firmware takes them."""
        self._send_file("usart Flood", items.astype("<u2"))

    def couple_test_signal(self, share_of_full_scale: float) -> None:
        """How far the board's inject pin moves the sensor."""
        self.command(f"adc1 InjectPin {pin_number(self.board.inject)}")
        self.command(f"adc1 InjectCounts {round(32768 * share_of_full_scale)}")

    def set_button(self, pressed: bool) -> None:
        high = pressed == (self.board.button_active == "high")
        self.command(f"pins Drive {pin_number(self.board.button)} {str(high).lower()}")

    def run_for(self, seconds: float) -> None:
        self.command(f'emulation RunFor "{seconds:.6f}"', _PATIENCE_S * (1 + seconds))
        self.check_log()

    @contextmanager
    def running(self) -> Iterator[Unit]:
        """Let time pass, with a Modbus master on the wire."""
        self.command("start")
        try:
            with Unit(self.port, self._line) as unit:
                yield unit
        finally:
            self.command("pause")
        self.check_log()

    def edges(self, pin: str) -> list[Edge]:
        rows = [line.split() for line in (self._folder / "pins.log").read_text().splitlines()]
        zero_s = next((float(time_s) for time_s, name, _ in rows if name == "sampling"), 0.0)
        return [Edge(float(time_s) - zero_s, state) for time_s, name, state in rows if name == pin]

    def check_log(self) -> None:
        """Fail if the firmware has misused a peripheral."""
        path = self._folder / "renode.log"
        log = path.read_text(errors="replace").splitlines() if path.exists() else []
        fresh, self._lines_checked = log[self._lines_checked :], len(log)
        if complaints := [line for line in fresh if _COMPLAINT.search(line)]:
            raise ToolError(f"the firmware misbehaved in Renode: {complaints[0]}")

    def command(self, line: str, patience_s: float = _PATIENCE_S) -> str:
        """Run a command in Renode's monitor, and return its answer."""
        assert self._process.stdin
        self._process.stdin.write(f"{line}\n".encode())
        answer = self._await_prompt(patience_s).partition("\n")[2].strip()
        if re.search(r"error|No such command|following methods are available|does not provide", answer, re.I):
            raise ToolError(f"Renode refused `{line}`: {answer[:1000]}")
        return answer

    def _assemble(self) -> None:
        shutil.copy(FIRMWARE / "renode" / "stm32h750.repl", self._folder)
        # Included one by one, each would be an assembly of its own, blind to the others' internals.
        sources = sorted((FIRMWARE / "renode").glob("*.cs"))
        (self._folder / "Stm32h750.cs").write_bytes(b"".join(map(Path.read_bytes, sources)))
        address, interrupt, enable_register, enable_bit = _USARTS[self.board.usart]
        with (self._folder / "stm32h750.repl").open("a") as description:
            description.write(
                f"\nusart: Stm32h750.Usart @ sysbus {address:#x} {{ rcc: rcc; pins: pins; "
                f"txPin: {pin_number(self.board.tx)}; rxPin: {pin_number(self.board.rx)}; "
                f"enableRegister: {enable_register}; enableBit: {enable_bit}; IRQ -> nvic@{interrupt} }}\n"
            )
        for line in (
            "include @Stm32h750.cs",
            'mach create "chip"',
            f'logFile "{(self._folder / "renode.log").as_posix()}" true',
            "machine LoadPlatformDescription @stm32h750.repl",
            "logLevel 3 nvic",  # it warns of every cache operation
            'emulation SetGlobalQuantum "0.001"',
            "rcc WatchForSoftwareReset nvic",
            f"rcc CrystalHz {self.board.clock_hz}",
            f'pins LogPath "{(self._folder / "pins.log").as_posix()}"',
            'macro reset "cpu VectorTableOffset 0x08000000"',
        ):
            self.command(line)

    def _send_file(self, command: str, values: np.ndarray) -> None:
        path = self._folder / "values.bin"
        path.write_bytes(values.tobytes())
        self.command(f'{command} "{path.as_posix()}"')

    def _collect_output(self) -> None:
        assert self._process.stdout
        with self._process.stdout as stream:
            while chunk := stream.read(4096):
                self._output.put(chunk)
        self._output.put(b"")

    def _await_prompt(self, patience_s: float = _PATIENCE_S) -> str:
        text = b""
        deadline = time.monotonic() + patience_s
        while not _PROMPT.search(text):
            try:
                chunk = self._output.get(timeout=1)
            except queue.Empty:
                try:
                    self.check_log()
                except ToolError:  # An aborted processor never gives the prompt back.
                    self._process.kill()
                    raise
                if time.monotonic() < deadline:
                    continue
                chunk = b""
            if not chunk:
                raise ToolError(f"Renode stopped answering: {text.decode(errors='replace').strip()[-1000:]}")
            text += chunk
        return _PROMPT.sub(b"", text).decode(errors="replace")
