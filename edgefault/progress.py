"""Progress on standard error, so that standard output holds results alone."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import track as rich_track

T = TypeVar("T")
_console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    _console.print(message)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    yield from rich_track(items, description, total=total, console=_console, refresh_per_second=2)
