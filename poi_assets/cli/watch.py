"""A run's progress on stderr: a line for each step that is done, and bars on a terminal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from poi_assets.assets.refresh import Watcher
from poi_assets.cli.output import printable
from poi_assets.pipeline.graph import Node
from poi_assets.pipeline.plan import Plan
from poi_assets.progress import watcher
from poi_assets.store import artifacts

QUIET_SECONDS = 30
"""Without a terminal, how long a step goes on before it says how far it is."""


class Bars(Watcher):
    def __init__(self) -> None:
        self.console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.said: set[str] = set()

    def planned(self, plan: Plan, nodes: list[Node]) -> None:
        self.plan, self.total, self.done = plan, len(nodes), 0

    @contextmanager
    def _bars(self, node: Node) -> Iterator[None]:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
        shown = self.console.is_terminal
        with Progress(
            *columns, TimeRemainingColumn(), console=self.console, transient=True, disable=not shown
        ) as bars:
            bars.add_task(str(node), total=self.total, completed=self.done)
            inner = bars.add_task("", visible=False)
            spoke = time.monotonic()

            def advance(label: str, done: int, total: int) -> None:
                nonlocal spoke
                if done == 1:
                    bars.reset(inner)
                bars.update(inner, description=f"  {label}", completed=done, total=total, visible=True)
                left = bars.tasks[inner].time_remaining
                if not shown and left and time.monotonic() - spoke > QUIET_SECONDS:
                    spoke = time.monotonic()
                    self.console.print(f"        {node}: {label} {done}/{total}, about {left:.0f} s left")

            token = watcher.set(advance)
            try:
                yield
            finally:
                watcher.reset(token)

    @contextmanager
    def step(self, node: Node) -> Iterator[None]:
        started = time.perf_counter()
        with self._bars(node):
            yield
        self.done += 1
        about = artifacts.manifest(self.plan.folder(node))["about"]
        outcome = (
            f"skipped: {about['skipped']}"
            if about.get("skipped")
            else f"{time.perf_counter() - started:.1f} s"
        )
        self.console.print(printable(f"[{self.done}/{self.total}] {node}  {outcome}"))
        for note in (*about.get("warnings", ()), *about.get("alerts", {}).values()):
            if note and note not in self.said:
                self.said.add(note)
                self.console.print(printable(f"        note: {note}"))
