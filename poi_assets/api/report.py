"""An experiment's latest results."""

import html
import re
from pathlib import Path
from typing import TYPE_CHECKING

from poi_assets.errors import UserError
from poi_assets.pipeline.publishing.caveats import of_results
from poi_assets.store import artifacts, current
from poi_assets.store.files import replacing
from poi_assets.store.home import DatasetHome

if TYPE_CHECKING:
    import polars as pl


class Report:
    """A notebook shows it inline."""

    def __init__(self, dataset: DatasetHome, experiment: str | None) -> None:
        latest = current.report(dataset, experiment)
        self.dataset, self.experiment = dataset.name, latest.key
        self.caveats = of_results(dataset, experiment)
        """Why these results are not those of today's data and code, or of the model being served."""
        self._folder = dataset.artifacts / latest.artifact
        if not artifacts.intact(self._folder):
            raise UserError(
                f"The report's files are missing or damaged. `poi run {dataset.name}` rebuilds them."
            )

    def __repr__(self) -> str:
        return f"<Report of {self.dataset}, experiment {self.experiment}>"

    @property
    def leaderboard(self) -> "pl.DataFrame":
        return artifacts.load(self._folder, "leaderboard")

    @property
    def notes(self) -> list[str]:
        """What was skipped or sampled, and why."""
        return artifacts.load(self._folder, "notes")

    @property
    def html(self) -> str:
        """The page, with its caveats under the title, since it is read far from the terminal."""
        alerts = "".join(f'<p role="alert"><strong>{html.escape(one)}</strong></p>' for one in self.caveats)
        page = artifacts.load(self._folder, "page").text
        return re.sub("</h1>", lambda title: title[0] + alerts, page, count=1)

    def _repr_html_(self) -> str:
        """In a frame, so that neither its styles nor the notebook's reach the other."""
        from poi_assets.report.render import for_sandbox

        return (
            f'<iframe title="{html.escape(repr(self))}" sandbox="allow-scripts" '
            'style="width: 100%; height: 720px; border: 0" '
            f'srcdoc="{html.escape(for_sandbox(self.html))}"></iframe>'
        )

    def save(self, out: str | Path | None = None) -> Path:
        """Write the page, which opens offline: by default as NAME-EXPERIMENT.html, here."""
        out = Path(out or f"{self.dataset}-{self.experiment}.html").expanduser()
        if out.suffix.lower() not in (".html", ".htm") or out.is_dir() or not out.parent.is_dir():
            raise UserError(f"{out} cannot be written. Name an .html file in a folder that exists.")
        return _write(out, self.html)

    def save_tables(self, folder: str | Path) -> list[Path]:
        """Write each table as CSV and as LaTeX."""
        if (folder := Path(folder).expanduser()).is_file():
            raise UserError(f"{folder} is a file. The tables need a folder.")
        folder.mkdir(parents=True, exist_ok=True)
        return [
            _write(folder / f"{self.dataset}-{self.experiment}-{table.name}", table.text)
            for table in artifacts.load(self._folder, "tables")
        ]


def _write(path: Path, text: str) -> Path:
    with replacing(path) as draft:
        draft.write_bytes(text.encode())
    return path.resolve()
