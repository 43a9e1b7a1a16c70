"""Progress on stderr, with an estimate: bars on a terminal, and elsewhere a line now and then."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, Task, TaskProgressColumn, TextColumn, TimeRemainingColumn

from poi_assets.cli.output import say
from poi_assets.progress import watcher

QUIET_SECONDS = 20
"""Without a terminal, how long work goes on before it says how far it is."""


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


@contextmanager
def bars(title: str) -> Iterator[None]:
    """Show how far the long loops inside the block are. A loop inside another needs a label of its own."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns,
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=24 * 3600,  # by default, a loop with slow turns would get no estimate
        disable=not console.is_terminal,
    ) as shown:
        shown.add_task(title, total=None)
        loops: dict[str, Task] = {}
        spoke = time.monotonic()

        def advance(label: str, done: int, total: int) -> None:
            nonlocal spoke
            if label not in loops:
                shown.add_task(f"  {label}")
                loops[label] = shown.tasks[-1]
            task = loops[label]
            if not done:
                shown.reset(task.id, total=total)
            shown.update(task.id, completed=done, visible=done < total)
            if shown.disable and task.time_remaining and time.monotonic() - spoke > QUIET_SECONDS:
                spoke = time.monotonic()
                left = duration(task.time_remaining)
                say(f"        {title}: {label} {done / total:.0%}, about {left} left")

        token = watcher.set(advance)
        try:
            yield
        finally:
            watcher.reset(token)
