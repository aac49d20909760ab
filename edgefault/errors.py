"""Errors that a user can act on. The command line prints them without a traceback."""


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the remedy."""


class ToolError(RuntimeError):
    """A compiler, emulator or device failed or is missing."""
