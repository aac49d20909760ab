"""The C compiler (clang, from the `ziglang` package), for the host and for the Cortex-M7."""

import ctypes
import hashlib
import json
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import platformdirs

from edgefault.errors import ToolError
from edgefault.files import replacing

CLANG = (sys.executable, "-m", "ziglang", "cc")
M7_FLAGS = (
    *("-target", "thumb-freestanding-eabihf", "-mcpu=cortex_m7+fp_armv8d16"),
    *("-O2", "-ffunction-sections", "-fdata-sections"),
)
GCC_M7 = (
    *("arm-none-eabi-gcc", "-mcpu=cortex-m7", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv5-d16"),
    *("-O2", "-ffunction-sections", "-fdata-sections", "-nostartfiles"),
)
HOST_FLAGS = ("-O3", "-shared", "-fPIC", "-g0")
_LIBRARY_SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")
_LINKER_SCRIPT = """SECTIONS {
  .text 0x08000000 : { KEEP(*(.roots)) *(.text*) *(.itcm*) }
  .rodata : { *(.rodata*) }
  .data 0x20000000 : { *(.data*) }
  .bss : { *(.bss*) *(COMMON) }
  /DISCARD/ : { *(.ARM.exidx*) *(.ARM.extab*) }
}
"""


def load_library(files: dict[str, str]) -> ctypes.CDLL:
    """Compile a flat folder of C (file name to text) for this computer, or find it in the cache."""
    # The code is tuned to this processor, and one home folder can serve many computers.
    identity = json.dumps([platform.node(), platform.machine(), HOST_FLAGS, sorted(files.items())])
    name = hashlib.sha256(identity.encode()).hexdigest()[:32] + _LIBRARY_SUFFIX
    path = platformdirs.user_cache_path("edgefault") / "native" / name
    if not path.is_file():
        library = _build([*CLANG, *HOST_FLAGS], files, name)
        if not path.is_file():  # Windows cannot replace a library that another process has just loaded.
            with replacing(path) as scratch:
                scratch.write_bytes(library)
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise ToolError(f"cannot load the compiled C: {error}. Delete {path} and try again.") from error


def build_elf(
    files: dict[str, str], roots: Iterable[str], compiler: Sequence[str] = (*CLANG, *M7_FLAGS)
) -> bytes:
    """A bare Cortex-M7 image, with no start-up code, of the symbols `roots` and all that they use."""
    roots = list(roots)
    keep = "".join(f"extern const char {root}[];\n" for root in roots)
    keep += f'__attribute__((section(".roots"), used)) const void *const roots[] = {{{", ".join(roots)}}};\n'
    link = ["-Wl,--gc-sections", "-Wl,-T,_image.ld", f"-Wl,--entry={roots[0]}"]
    return _build([*compiler, *link], {**files, "_roots.c": keep, "_image.ld": _LINKER_SCRIPT}, "image.elf")


def _build(command: list[str], files: dict[str, str], product: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="edgefault-") as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        sources = [name for name in files if name.endswith((".c", ".S"))]
        try:
            done = subprocess.run(
                [*command, *sources, "-o", product], cwd=folder, capture_output=True, errors="replace"
            )
        except OSError as error:
            raise ToolError(f"cannot run the C compiler {command[0]}: {error}") from error
        if done.returncode:
            raise ToolError(f"the C compiler failed:\n{done.stderr.strip()[:4000]}")
        return Path(folder, product).read_bytes()
