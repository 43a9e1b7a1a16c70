"""Progress bars in a notebook, as plain HTML, which needs no widget extension."""

import html
import sys
import warnings
from importlib import import_module
from time import monotonic
from typing import Any

REDRAW_SECONDS = 0.2


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return bool(ipython and hasattr(ipython.get_ipython(), "kernel"))


if in_notebook():  # libraries' complaints about the notebook, which harms neither of them
    warnings.filterwarnings("ignore", "IProgress not found", module="tqdm")
    warnings.filterwarnings("ignore", "coroutine 'BaseEventLoop.shutdown_asyncgens'", module="dagster")


class NotebookBars:
    """They appear once a loop has gone on for a moment, and go when it ends."""

    def __init__(self, title: str) -> None:
        self._title, self._drawn = title, monotonic()
        self._rows: dict[str, str] = {}
        self._handle: Any = None

    def update(self, label: str, done: int, total: int, state: str) -> None:
        name, bar = (
            html.escape(f"{self._title}: {label}"),
            f'<progress value="{done}" max="{total}"></progress>',
        )
        self._rows[label] = f"<div>{name} {bar} {state}</div>" if done < total else ""
        if monotonic() - self._drawn >= REDRAW_SECONDS:
            self._draw("".join(list(self._rows.values())))

    def close(self) -> None:
        self._draw("")

    def _draw(self, rows: str) -> None:
        self._drawn, shown = monotonic(), {"text/html": rows, "text/plain": ""}
        if self._handle:
            self._handle.update(shown, raw=True)
        elif rows:
            self._handle = import_module("IPython.display").display(shown, raw=True, display_id=True)
