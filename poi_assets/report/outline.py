"""Gathering a report's parts, and the reasons for those that the data cannot support."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from poi_assets.errors import Unsupported
from poi_assets.report.blocks import Block, Heading


@dataclass
class Outline:
    missing: list[tuple[str, str]] = field(default_factory=list)
    """Each part that is left out, and why."""

    def part(self, title: str, build: Callable[..., list[Block]], *arguments: Any) -> list[Block]:
        """The part under its heading, or nothing."""
        try:
            return [Heading(title), *build(*arguments)]
        except Unsupported as reason:
            self.missing.append((title, str(reason)))
            return []
