"""Public names that import their module on first use, so that `import edgefault` is instant."""

import pkgutil
from collections.abc import Callable
from typing import Any


def lazy_exports(**locations: str) -> Callable[[str], Any]:
    """A module-level `__getattr__` for names given as `package.module:attribute`."""

    def resolve(name: str) -> Any:
        if name not in locations:
            raise AttributeError(name)
        return pkgutil.resolve_name(locations[name])

    return resolve
