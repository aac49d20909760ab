import socket
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgefault.device import registers, terminal_registers

MAPS = pytest.mark.parametrize(
    ("page", "blocks"), [("modbus", registers.BLOCKS), ("terminal-registers", terminal_registers.BLOCKS)]
)


@MAPS
def test_blocks_neither_overlap_nor_leave_the_address_space(page, blocks):
    for block, following in pairwise(blocks):
        assert block.address + block.copies * block.registers <= following.address
    assert following.address + following.copies * following.registers <= 65536


@given(st.text(st.characters(exclude_characters="\0", codec="utf-8")), st.integers(0, 2**32 - 1))
def test_values_come_back_and_long_text_is_cut_between_characters(board, rate_hz):
    values = {field.name: 1 for field in registers.IDENTITY.fields} | {"board": board, "rate_hz": rate_hz}
    words = registers.IDENTITY.encode(values)
    (decoded,) = registers.IDENTITY.decode(words)
    assert board.startswith(decoded["board"]) and len(decoded["board"]) >= min(len(board), 8)
    assert (decoded["rate_hz"], len(words)) == (rate_hz, registers.IDENTITY.registers)


@MAPS
def test_the_manual_has_the_current_map(page, blocks):
    """If not, run tools/write_modbus_map.py."""
    assert registers.as_markdown(blocks) in (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text(
        encoding="utf-8"
    )


def test_a_port_that_will_not_open_is_named(cli, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for port in (tmp_path / "ttyUSB9", f"socket://127.0.0.1:{deaf.getsockname()[1]}"):
            finished = cli("device", port, "status")
            assert (finished.code, finished.err.count("\n")) == (2, 1)
            assert f"{port}: cannot open" in finished.err
