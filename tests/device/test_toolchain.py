import pytest

from edgefault.device import toolchain
from edgefault.errors import ToolError

FILES = {"twice.c": '#include "k.h"\nint twice(int x) { return K * x; }\n', "k.h": "#define K 2\n"}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(toolchain.platformdirs, "user_cache_path", lambda name: tmp_path)


def test_a_library_is_built_once_for_each_text(monkeypatch):
    assert toolchain.load_library(FILES).twice(21) == 42
    assert toolchain.load_library({**FILES, "k.h": "#define K 3\n"}).twice(21) == 63
    monkeypatch.setattr(toolchain, "CLANG", ("no-such-compiler",))
    assert toolchain.load_library(FILES).twice(4) == 8
    with pytest.raises(ToolError, match="cannot run the C compiler"):
        toolchain.load_library({"other.c": "int x;"})


def test_a_compiler_error_is_quoted():
    with pytest.raises(ToolError, match=r"bad\.c:1"):
        toolchain.load_library({"bad.c": "int f(void) { return missing; }"})
