"""Calls the functions of a Cortex-M7 ELF under Unicorn. There are no peripherals and no start-up code."""

import io
from collections import Counter
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from unicorn import UC_ARCH_ARM, UC_HOOK_BLOCK, UC_MODE_THUMB, Uc, UcError
from unicorn import arm_const as arm

from edgefault.errors import ToolError

_PAGE = 1 << 16
# ITCM, flash, DTCM, AXI SRAM, D2 SRAM, D3 SRAM and backup SRAM of the STM32H750: (address, KB).
_CHIP_MEMORY = (
    (0x0000_0000, 64),
    (0x0800_0000, 128),
    (0x2000_0000, 128),
    (0x2400_0000, 512),
    (0x3000_0000, 288),
    (0x3800_0000, 64),
    (0x3880_0000, 4),
)
# The emulator's own memory lies where the chip has none.
_RETURN = 0x1000_0000
_STACK, _STACK_BYTES = 0x6100_0000, 1 << 18
_SCRATCH = 0x6200_0000
_ARGUMENT_REGISTERS = (arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1, arm.UC_ARM_REG_R2, arm.UC_ARM_REG_R3)
_PAINT = b"\xa5"


class Emulator:
    """Memory starts as the start-up code would leave it: each segment at its run address, the rest zero."""

    def __init__(self, elf: bytes) -> None:
        self._cpu: Any = Uc(UC_ARCH_ARM, UC_MODE_THUMB)
        self._cpu.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M7)
        self._pages: set[int] = set()
        self._free = _SCRATCH
        for address, kilobytes in _CHIP_MEMORY:
            self._map(address, kilobytes * 1024)
        self._map(_RETURN, 4)
        self._map(_STACK, _STACK_BYTES)
        self.write(_STACK, _PAINT * _STACK_BYTES)
        try:
            self._load(ELFFile(io.BytesIO(elf)))
        except ELFError as error:
            raise ToolError(f"the firmware is not a readable ELF file ({error}); build it again") from error

    def symbol(self, name: str) -> int:
        """The address of a function or variable."""
        if name not in self.symbols:
            raise ToolError(f"the firmware has no symbol {name}; export and build it again")
        return self.symbols[name][0]

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._cpu.mem_read(address, size))

    def write(self, address: int, data: bytes) -> None:
        self._cpu.mem_write(address, bytes(data))

    def allocate(self, size: int) -> int:
        """The address of `size` zero bytes outside the image, 32-byte aligned."""
        address = self._free
        self._map(address, size)
        self._free += -(-size // 32) * 32
        return address

    def call(self, function: str | int, *arguments: int) -> int:
        """Call with integer or pointer arguments. The result is r0, unsigned."""
        address = self.symbol(function) if isinstance(function, str) else function
        words = [int(argument) & 0xFFFF_FFFF for argument in arguments]
        stacked = b"".join(word.to_bytes(4, "little") for word in words[4:])
        stack_pointer = (_STACK + _STACK_BYTES - len(stacked)) & ~7
        if stacked:
            self.write(stack_pointer, stacked)
        for register, word in zip(_ARGUMENT_REGISTERS, words, strict=False):
            self._cpu.reg_write(register, word)
        self._cpu.reg_write(arm.UC_ARM_REG_SP, stack_pointer)
        self._cpu.reg_write(arm.UC_ARM_REG_LR, _RETURN | 1)
        try:
            self._cpu.emu_start(address | 1, _RETURN)
        except UcError as error:
            where = self._cpu.reg_read(arm.UC_ARM_REG_PC)
            raise ToolError(f"the firmware crashed in {function}, near {where:#010x}: {error}") from error
        return self._cpu.reg_read(arm.UC_ARM_REG_R0)

    def count(self, function: str | int, *arguments: int) -> int:
        """Call, and return the instructions executed, with those that an IT block skips."""
        return sum(self.count_by_block(function, *arguments).values())

    def count_by_block(self, function: str | int, *arguments: int) -> Counter[int]:
        """Call, and return the instructions executed in the basic block at each address."""
        visits: dict[tuple[int, int], int] = {}

        def on_block(_cpu: Uc, address: int, size: int, _data: None) -> None:
            visits[address, size] = visits.get((address, size), 0) + 1

        hook = self._cpu.hook_add(UC_HOOK_BLOCK, on_block)
        self._cpu.ctl_flush_tb()  # Code that is already translated would not call the hook.
        try:
            self.call(function, *arguments)
        finally:
            self._cpu.hook_del(hook)
            self._cpu.ctl_flush_tb()
        counts: Counter[int] = Counter()
        for (address, size), times in visits.items():
            counts[address] += times * _thumb_instructions(self.read(address, size))
        return counts

    @property
    def stack_bytes(self) -> int:
        """The deepest stack of any call so far."""
        return len(self.read(_STACK, _STACK_BYTES).lstrip(_PAINT))

    def _load(self, elf: ELFFile) -> None:
        for segment in elf.iter_segments("PT_LOAD"):
            self._map(segment["p_vaddr"], segment["p_memsz"])
            self._map(segment["p_paddr"], segment["p_filesz"])
            for address in (segment["p_paddr"], segment["p_vaddr"]):
                if segment["p_filesz"]:
                    self.write(address, segment.data())
        #: Address and size in bytes, by name.
        self.symbols: dict[str, tuple[int, int]] = {}
        for table in elf.iter_sections("SHT_SYMTAB"):
            for symbol in table.iter_symbols():  # type: ignore[attr-defined]
                thumb_bit = symbol["st_info"]["type"] == "STT_FUNC"
                self.symbols[symbol.name] = (symbol["st_value"] & ~int(thumb_bit), symbol["st_size"])

    def _map(self, address: int, size: int) -> None:
        pages = range(address // _PAGE, -(-(address + size) // _PAGE))
        missing = [page for page in pages if page not in self._pages]
        self._pages.update(missing)
        while missing:  # Unicorn slows down with each region, so neighbours share one.
            run = sum(page == missing[0] + index for index, page in enumerate(missing))
            self._cpu.mem_map(missing[0] * _PAGE, run * _PAGE)
            del missing[:run]


def _thumb_instructions(code: bytes) -> int:
    at = count = 0
    while at < len(code):
        at += 4 if code[at + 1] >= 0xE8 else 2
        count += 1
    return count
