"""How long loops tell whoever is watching how far they are."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

watcher: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("watcher", default=None)
"""Called with a label, the items done and their total."""


def track(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    """Yield the items, reporting each one that is done."""
    report = watcher.get()
    for done, item in enumerate(items, 1):
        yield item
        if report:
            report(label, done, total)
