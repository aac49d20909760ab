"""Tools that pip cannot install. Without one a test skips, unless EDGEFAULT_REQUIRE_TOOLS=1 makes it fail."""

import os
import shutil

import pytest

from edgefault.device.renode import renode_command
from edgefault.errors import ToolError


def missing(reason):
    (pytest.fail if os.environ.get("EDGEFAULT_REQUIRE_TOOLS") == "1" else pytest.skip)(reason)


def require_program(name):
    return shutil.which(name) or missing(f"{name} is not installed")


def require_renode():
    try:
        renode_command()
    except ToolError as error:
        missing(str(error))
