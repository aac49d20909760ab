import pytest

from edgefault.device.emulator import Emulator
from edgefault.device.toolchain import build_elf
from edgefault.errors import ToolError

SOURCE = r"""
int total = 5;
int six(int a, int b, int c, int d, int e, const int *f) { return total += a + b + c + d + e + *f; }
int unused(void) { return 1; }
__attribute__((naked)) void spin(int n) { __asm__("1: nop.w\n subs r0, #1\n bne 1b\n bx lr"); }
"""


@pytest.fixture(scope="module")
def elf():
    return build_elf({"main.c": SOURCE}, ["six", "spin"])


def test_calls_pass_arguments_and_keep_state(elf):
    emulator = Emulator(elf)
    address = emulator.allocate(200_000) + 199_996
    emulator.write(address, (100).to_bytes(4, "little"))
    assert emulator.call("six", 1, 2, 3, -4, 5, address) == 112
    assert emulator.read(emulator.symbol("total"), 4) == (112).to_bytes(4, "little")


def test_instructions_are_counted_exactly_even_after_a_plain_call(elf):
    emulator = Emulator(elf)
    emulator.call("spin", 3)
    assert [emulator.count("spin", n) for n in (1, 1000)] == [4, 3001]


def test_failures_are_named(elf):
    with pytest.raises(ToolError, match="no symbol unused"):
        Emulator(elf).call("unused")
    with pytest.raises(ToolError, match="crashed in six"):
        Emulator(elf).call("six", 0, 0, 0, 0, 0, 0x5000_0000)
    with pytest.raises(ToolError, match="not a readable ELF"):
        Emulator(elf[:40])
