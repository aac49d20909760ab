"""Rewrite the last part of docs/modbus.md from the register map."""

from pathlib import Path

from edgefault.device.registers import as_markdown

HEADING = "## Register map\n\n"

if __name__ == "__main__":
    page = Path(__file__).resolve().parents[1] / "docs" / "modbus.md"
    prose = page.read_text(encoding="utf-8").partition(HEADING)[0]
    page.write_text(prose + HEADING + as_markdown(), encoding="utf-8")
