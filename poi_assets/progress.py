"""How long loops tell whoever is watching how far they are."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar

watcher: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("watcher", default=None)
"""Called with a label, the items done and their total."""


def reporter(label: str, total: int) -> Callable[[int], None]:
    """Begin some work. The function that is given back takes how much of it is done, on any thread."""
    watch = watcher.get()

    def reached(done: int) -> None:
        if watch:
            watch(label, done, total)

    reached(0)
    return reached


def track[T](items: Iterable[T], label: str, total: int) -> Iterator[T]:
    """Yield the items, reporting each one that is done."""
    reached = reporter(label, total)
    for done, item in enumerate(items, 1):
        yield item
        reached(done)
