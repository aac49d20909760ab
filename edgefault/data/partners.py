"""Files that belong together, found in any letter case."""

from functools import lru_cache
from pathlib import Path
from unicodedata import normalize


def folded(name: str) -> str:
    """Without regard to letter case, or to how macOS and Windows each spell an accent."""
    return normalize("NFKC", name).lower()


@lru_cache(maxsize=64)
def _names(folder: Path, _changed_ns: int) -> dict[str, str]:
    return {folded(path.name): path.name for path in sorted(folder.iterdir())}


def in_any_case(folder: Path, name: str) -> Path | None:
    try:
        for spelling in (name, name.upper(), name.capitalize()):
            if (folder / spelling).exists():
                return folder / spelling
        found = _names(folder.absolute(), folder.stat().st_mtime_ns).get(folded(name))
    except (OSError, ValueError):
        return None
    return folder / found if found and (folder / found).exists() else None


def partner(path: Path, suffix: str) -> Path | None:
    """The .dat of a .cfg, or the other way round."""
    upper = path.with_suffix(suffix.upper())
    return upper if upper.exists() else in_any_case(path.parent, path.stem + suffix)
