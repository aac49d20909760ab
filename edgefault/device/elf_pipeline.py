"""A task's `ef_pipeline` inside the firmware's own ELF, run under Unicorn."""

import struct
from collections.abc import Iterator

import numpy as np

from edgefault.device.emulator import Emulator
from edgefault.errors import ToolError

_FRAMES_AT_ONCE = 1 << 16


class ElfPipeline:
    def __init__(self, elf: bytes, task: str) -> None:
        self._chip = chip = Emulator(elf)
        members = struct.unpack("<8I", chip.read(chip.symbol(f"{task}_pipeline"), 32))
        state_bytes, arena_bytes, channels, self._decision_bytes = members[:4]
        self._reset, self._needed, self._feed, self._decide = members[4:]
        self._state, self._arena = chip.allocate(state_bytes), chip.allocate(arena_bytes)
        self._static_bytes: int = state_bytes + arena_bytes
        self._frames = chip.allocate(2 * channels * _FRAMES_AT_ONCE)
        self._decision = chip.allocate(self._decision_bytes)

    @property
    def ram_bytes(self) -> int:
        """Its state, its arena, and the deepest stack so far."""
        return self._static_bytes + self._chip.stack_bytes

    def run(self, signal: np.ndarray) -> bytes:
        """The decisions' bytes, from reset."""
        decisions = []
        for count in self._load_stretches(signal):
            self._chip.call(self._feed, self._state, self._frames, count)
            self._chip.call(self._decide, self._state, self._arena, self._decision)
            decisions.append(self._chip.read(self._decision, self._decision_bytes))
        return b"".join(decisions)

    def costs(self, signal: np.ndarray, every: int) -> Iterator[tuple[int, int]]:
        """The frames and the instructions, feeding included, of the second decision and each `every`th on.

        The first is left out: it follows a longer stretch of signal, and has that much more time.
        """
        for index, count in enumerate(self._load_stretches(signal)):
            counted = index > 0 and (index - 1) % every == 0
            run = self._chip.count if counted else self._chip.call
            feeding = run(self._feed, self._state, self._frames, count)
            deciding = run(self._decide, self._state, self._arena, self._decision)
            if counted:
                yield count, feeding + deciding

    def _load_stretches(self, signal: np.ndarray) -> Iterator[int]:
        """Put the frames before each decision in the chip's memory, and yield how many they are."""
        self._chip.call(self._reset, self._state)
        fed = 0
        while fed + (count := self._chip.call(self._needed, self._state)) <= len(signal):
            if not 0 < count <= _FRAMES_AT_ONCE:
                raise ToolError(f"the firmware's pipeline asks for {count} frames; build it again")
            self._chip.write(self._frames, signal[fed : fed + count].astype("<i2").tobytes())
            fed += count
            yield count
