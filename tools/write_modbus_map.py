"""Rewrite the last part of each Modbus page from its register map."""

from pathlib import Path

from edgefault.device import registers, terminal_registers

HEADING = "## Register map\n\n"

if __name__ == "__main__":
    for name, blocks in (("modbus", registers.BLOCKS), ("terminal-registers", terminal_registers.BLOCKS)):
        page = Path(__file__).resolve().parents[1] / "docs" / f"{name}.md"
        prose = page.read_text(encoding="utf-8").partition(HEADING)[0]
        page.write_text(prose + HEADING + registers.as_markdown(blocks), encoding="utf-8")
