"""A run on stderr: how long it should take, and a line for each step that is done."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from poi_assets.console.bars import QUIET_SECONDS, bars, duration
from poi_assets.console.output import say
from poi_assets.pipeline.planning.graph import Node
from poi_assets.pipeline.planning.plan import Plan
from poi_assets.pipeline.running.build import Watcher
from poi_assets.store import artifacts


class Steps(Watcher):
    def __init__(self) -> None:
        self.said: set[str] = set()

    def planned(self, plan: Plan, nodes: list[Node]) -> None:
        self.plan, self.total, self.done = plan, len(nodes), 0
        last_time = [seconds for node in nodes if (seconds := plan.last_seconds(node)) is not None]
        if sum(last_time) > QUIET_SECONDS:
            which = "that" if len(last_time) == len(nodes) else f"{len(last_time)} of them"
            say(f"To materialize: {len(nodes)}. Last time {which} took {duration(sum(last_time))}.")

    @contextmanager
    def step(self, node: Node) -> Iterator[None]:
        self.done += 1
        position, started = f"[{self.done}/{self.total}]", time.perf_counter()
        with bars(f"{position} {node.stage.asset}"):
            yield
        about = artifacts.manifest(self.plan.folder(node))["about"]
        outcome = f"{time.perf_counter() - started:.1f} s"
        if reason := about.get("skipped"):
            outcome = f"{'failed' if about.get('failed') else 'skipped'}: {reason}"
        say(f"{position} {node}  {outcome}")
        for note in (*about.get("warnings", ()), *about.get("alerts", {}).values()):
            if note and note not in self.said:
                self.said.add(note)
                say(f"        note: {note}")
