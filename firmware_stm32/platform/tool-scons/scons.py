"""What PlatformIO starts to run a build. It checks for the tools that pip provides, then starts SCons."""

import importlib.util
import sys

# This file's own folder goes, or "SCons" could name this file where case is ignored.
del sys.path[0]

NEEDED = {"SCons": "scons==4.11.1", "ziglang": "ziglang==0.17.1"}
if missing := [package for module, package in NEEDED.items() if not importlib.util.find_spec(module)]:
    sys.exit(
        "The Python that runs PlatformIO lacks the build tools (an editor has a Python of its own). "
        f'Install them with: "{sys.executable}" -m pip install {" ".join(missing)}'
    )

importlib.import_module("SCons.Script").main()
