"""Where everything lives under `$POI_HOME`."""

import os
import re
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from platformdirs import user_data_path

from poi_assets.errors import NotFound, UserError
from poi_assets.store.files import locked

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


def valid_name(name: str, kind: str) -> str:
    """The name, if it is safe as a folder name and as part of a partition key."""
    if not NAME.fullmatch(name):
        raise UserError(
            f"{name!r} cannot name a {kind}. Use up to 64 letters, digits, _ and -, "
            "starting with a letter or digit."
        )
    return name


@dataclass(frozen=True)
class Home:
    """The folder that holds all state. It is also the Dagster home."""

    root: Path

    @staticmethod
    def locate(root: str | Path | None = None) -> Home:
        root = root or os.environ.get("POI_HOME") or user_data_path("poi-assets")
        return Home(Path(root).expanduser().resolve())

    @property
    def experiments(self) -> Path:
        return self.root / "experiments"

    @property
    def inbox(self) -> Path:
        return self.root / "inbox"

    def folder(self, name: str) -> Path:
        """A folder at the top of the home, made if need be, and readable by its owner alone."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.root / name).mkdir(mode=0o700, exist_ok=True)
        return self.root / name

    def lock(self, name: str, shared: bool = False, quiet: bool = False) -> AbstractContextManager[None]:
        return locked(self.folder("locks") / f"{name}.lock", shared, quiet)

    def names(self) -> list[str]:
        folders = (path.name for path in self.root.glob("datasets/*") if NAME.fullmatch(path.name))
        return sorted(name for name in folders if DatasetHome(self, name).exists())

    def slot(self, name: str) -> DatasetHome:
        """The place for a dataset, whether or not it has been added."""
        dataset = DatasetHome(self, valid_name(name, "dataset"))
        with suppress(UserError):  # whoever reads it is told, and it can still be replaced
            dataset.upgrade()
        return dataset

    def dataset(self, name: str) -> DatasetHome:
        """A dataset that has been added."""
        dataset = DatasetHome(self, name)
        if not (NAME.fullmatch(name) and dataset.exists()):
            known = f"There is: {', '.join(self.names())}." if self.names() else "There are none yet."
            raise NotFound(f"No dataset is named {name!r}. {known} Add one with `poi add NAME PATH`.")
        dataset.upgrade()
        return dataset


@dataclass(frozen=True)
class DatasetHome:
    """One dataset's folder: its warehouse and all that is derived from it."""

    home: Home
    name: str

    @cached_property
    def root(self) -> Path:
        return self.home.root / "datasets" / self.name

    @cached_property
    def warehouse(self) -> Path:
        """The list of imports. It is replaced whenever the data changes."""
        return self.root / "warehouse.json"

    @property
    def released_warehouse(self) -> Path:
        """Exists only while the dataset is in format 1."""
        return self.root / "warehouse.duckdb"

    def exists(self) -> bool:
        return self.released_warehouse.exists() or self.warehouse.exists()

    def upgrade(self) -> None:
        if self.released_warehouse.exists():
            from poi_assets.store.migration import migrate  # it loads DuckDB

            migrate(self)

    @property
    def artifacts(self) -> Path:
        return self.root / "artifacts"

    def lock(self, purpose: str, shared: bool = False, quiet: bool = False) -> AbstractContextManager[None]:
        return self.home.lock(f"{self.name}.{purpose}", shared, quiet)
