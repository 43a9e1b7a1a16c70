"""Sections as one HTML page, and their tables as CSV and LaTeX. Users' text stays text in all three."""

import base64
import csv
import hashlib
import io
from collections.abc import Sequence

import jinja2
import polars as pl

from poi_assets.evaluation.statistics import Interval
from poi_assets.report.blocks import Cell, Section, Table, number
from poi_assets.report.latex import as_latex
from poi_assets.store.artifacts import Document
from poi_assets.store.spreadsheet import inert

FRAME_SCRIPT = """
if (window.parent !== window) document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link) return;
  event.preventDefault();
  if (!link.download) return document.querySelector(link.hash).scrollIntoView();
  const figure = link.closest("figure");
  const box = figure.querySelector("textarea") || figure.appendChild(document.createElement("textarea"));
  const bytes = Uint8Array.from(atob(link.href.split(",")[1]), (character) => character.charCodeAt(0));
  Object.assign(box, {value: new TextDecoder().decode(bytes), readOnly: true, rows: 8, cols: 100});
  box.focus();
  box.select();
});
"""


def for_sandbox(html: str) -> str:
    """The page for MLflow's preview, whose frame blocks links and downloads but allows scripts.

    There a link scrolls to its section, or shows its table as text to copy. No other script may run.
    """
    digest = base64.b64encode(hashlib.sha256(FRAME_SCRIPT.encode()).digest()).decode()
    html = html.replace("default-src 'none';", f"default-src 'none'; script-src 'sha256-{digest}';", 1)
    return html.replace("</head>", f"<script>{FRAME_SCRIPT}</script></head>", 1)


def as_csv(table: Table) -> str:
    """Full precision, with each interval's bounds in columns of their own."""
    bounded = [any(isinstance(row[i], Interval) for row in table.rows) for i in range(len(table.header))]
    spread: list[list[Sequence[Cell]]] = [[(name, f"{name} low", f"{name} high") for name in table.header]]
    spread += [[c if isinstance(c, Interval) else (c, None, None) for c in row] for row in table.rows]
    rows = [
        [value for cell, wide in zip(row, bounded, strict=True) for value in cell[: 3 if wide else 1]]
        for row in spread
    ]
    words = pl.DataFrame({"text": [cell for row in rows for cell in row if isinstance(cell, str)]})
    safe = dict(zip(words["text"], inert(words)["text"], strict=True))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([safe.get(cell, cell) for cell in row] for row in rows)
    return text.getvalue()


def table_files(sections: list[Section]) -> list[Document]:
    tables = [block for section in sections for block in section.blocks if isinstance(block, Table)]
    return [
        Document(f"{table.name}.{suffix}", write(table))
        for table in tables
        for suffix, write in (("csv", as_csv), ("tex", as_latex))
    ]


def page(dataset: str, experiment: str, sections: list[Section]) -> Document:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": number,
        "csv": as_csv,
        "latex": as_latex,
        "kind": lambda value: type(value).__name__,
        "base64": lambda text: base64.b64encode(text.encode()).decode(),
    }
    template = environment.get_template("report.html")
    return Document("report.html", template.render(dataset=dataset, experiment=experiment, sections=sections))
