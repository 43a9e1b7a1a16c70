"""Running kernels that release the GIL side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from poi_assets.environment import threads
from poi_assets.progress import track

T = TypeVar("T")
R = TypeVar("R")


def in_threads(work: Callable[[T], R], items: Sequence[T], label: str | None = None) -> list[R]:
    """`work` done on each item, in the items' order. With a label, progress is reported."""
    with ThreadPoolExecutor(threads()) as pool:
        results = pool.map(work, items) if min(threads(), len(items)) > 1 else map(work, items)
        return list(track(results, label, len(items)) if label else results)
