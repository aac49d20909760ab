"""The `comtrade` library's configuration parser, without the wait for pandas.

The library imports pandas if it can, for one export method. That takes longer than reading a 200 MB
record, so we run a private copy of the module in which pandas cannot be found. A user's own
`import comtrade` is not affected.
"""

import builtins
import runpy
from typing import Any


def _import_without_pandas(name: str, *arguments: Any, **options: Any) -> Any:
    if name == "pandas":
        raise ModuleNotFoundError(name)
    return __import__(name, *arguments, **options)


_BUILTINS = vars(builtins) | {"__import__": _import_without_pandas}
Cfg = runpy.run_module("comtrade", {"__builtins__": _BUILTINS})["Cfg"]
