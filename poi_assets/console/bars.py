"""Progress, with an estimate: bars on a terminal or in a notebook, and elsewhere a line now and then."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

from poi_assets.console.notebook import NotebookBars, in_notebook
from poi_assets.console.output import say
from poi_assets.progress import watcher

QUIET_SECONDS = 20
"""Without a terminal, how long work goes on before it says how far it is."""


def duration(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


@contextmanager
def bars(title: str, quiet: bool = False) -> Iterator[None]:
    """Show how far the long loops inside the block are. A loop inside another needs a label of its own."""
    if quiet:
        yield
        return
    console, inline = (
        Console(stderr=True, force_jupyter=False),
        NotebookBars(title) if in_notebook() else None,
    )
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[state]}")
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=bool(inline) or not console.is_terminal,
    ) as shown:
        shown.add_task(title, total=None, state="")
        loops: dict[str, tuple[TaskID, float]] = {}
        spoke = monotonic()

        def advance(label: str, done: int, total: int) -> None:
            nonlocal spoke
            now, state = monotonic(), ""
            bar, began = loops.get(label) or (shown.add_task(f"  {label}", state=""), now)
            loops[label] = bar, began if done else now
            if 0 < done < total:
                # Rich's own estimate leaves out the first item, and threads finish theirs in bursts.
                state = f"{done / total:.0%}, about {duration((now - began) * (total - done) / done)} left"
            shown.update(bar, total=total, completed=done, visible=done < total, state=state)
            if inline:
                inline.update(label, done, total, state)
            elif state and shown.disable and now - spoke > QUIET_SECONDS:
                spoke = now
                say(f"        {title}: {label} {state}")

        token = watcher.set(advance)
        try:
            yield
        finally:
            watcher.reset(token)
            if inline:
                inline.close()
