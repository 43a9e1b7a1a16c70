"""Running kernels that release the GIL side by side."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from poi_assets.environment import threads
from poi_assets.progress import track


def in_threads[T, R](work: Callable[[T], R], items: Sequence[T], label: str | None = None) -> list[R]:
    """`work` done on each item, in the items' order. With a label, progress is reported."""

    def collected(results: Iterable[R]) -> list[R]:
        return list(track(results, label, len(items)) if label else results)

    if len(items) < 2 or threads() < 2:
        return collected(map(work, items))
    with ThreadPoolExecutor(threads()) as pool:
        return collected(pool.map(work, items))
