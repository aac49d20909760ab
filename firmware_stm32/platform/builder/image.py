"""Turns the linker's output into the finished ELF, the raw image and a note of their sizes."""

import io
import json
import struct
import zlib
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

FLASH_START = 0x0800_0000
RECORD_SECTIONS = (".retained", ".backup", ".bulk")
REGION = struct.Struct("<III")  # port_region


def flash_image(elf: ELFFile) -> bytes:
    image = io.BytesIO()
    for segment in elf.iter_segments("PT_LOAD"):
        if segment["p_filesz"]:
            image.seek(segment["p_paddr"] - FLASH_START)
            image.write(segment.data())
    return image.getvalue()


def seal(linked: bytes) -> bytes:
    """Fill in the CRCs that the self-test compares the code and the weights with."""
    elf, sealed = ELFFile(io.BytesIO(linked)), bytearray(linked)
    memories = {section["sh_addr"]: section.data() for section in elf.iter_sections("SHT_PROGBITS")}
    memories[FLASH_START] = flash_image(elf)
    table = elf.get_section_by_name(".regions")
    for index, (start, size, _) in enumerate(REGION.iter_unpack(table.data())):
        crc = zlib.crc32(memories.get(start, b"")[:size])
        REGION.pack_into(sealed, table["sh_offset"] + index * REGION.size, start, size, crc)
    return bytes(sealed)


def finish(linked: Path, elf_path: Path, bin_path: Path, sizes_path: Path) -> dict[str, int]:
    sealed = seal(linked.read_bytes())
    elf = ELFFile(io.BytesIO(sealed))
    image = flash_image(elf)
    in_ram = {
        section.name: section["sh_size"]
        for section in elf.iter_sections()
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and not 0 <= section["sh_addr"] - FLASH_START < len(image)
    }
    record_bytes = sum(in_ram.pop(name, 0) for name in RECORD_SECTIONS)
    sizes = {"flash_bytes": len(image), "ram_bytes": sum(in_ram.values()), "record_bytes": record_bytes}
    bin_path.write_bytes(image)
    sizes_path.write_text(json.dumps(sizes))
    elf_path.write_bytes(sealed)
    return sizes
