"""A dataset, with a method for each command."""

from collections.abc import Callable, Iterable
from datetime import date, datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from poi_assets.api.damage import naming_damage
from poi_assets.api.outcomes import Erasure, Run, Status, Tuning
from poi_assets.console.output import say
from poi_assets.errors import NotFound, UserError
from poi_assets.store.home import DatasetHome, valid_name

if TYPE_CHECKING:
    import polars as pl

    from poi_assets.api.report import Report
    from poi_assets.data.ingest import Summary
    from poi_assets.pipeline.running.build import Watcher
    from poi_assets.serving.recommender import Recommender

Id = str | int


def _command[Method: Callable[..., Any]](method: Method) -> Method:
    """The dataset may have been removed since it was opened, or a file of it damaged."""

    @wraps(method)
    def checked(self: "Dataset", *arguments: Any, **options: Any) -> Any:
        with naming_damage(self.folder.home, self.name):
            self.folder.home.dataset(self.name)
            return method(self, *arguments, **options)

    return cast(Method, checked)


class Dataset:
    """From `poi_assets.add` or `poi_assets.open`. It holds nothing, and sees what any other process does.

    An experiment that is left out is the serving one. A mistake raises `UserError`.
    """

    def __init__(self, folder: DatasetHome, quiet: bool = False) -> None:
        self.folder, self.name, self.quiet = folder, folder.name, quiet
        self.summary: Summary | None = None
        """What `add` understood."""

    def __repr__(self) -> str:
        return f"<Dataset {self.name} in {self.folder.home.root}>"

    @property
    def experiments(self) -> Path:
        """The folder for experiment files, and for plug-ins that are not installed."""
        return self.folder.home.folder(self.folder.home.experiments.name)

    def say(self, progress: str) -> None:
        if not self.quiet:
            say(progress)

    def watcher(self) -> "Watcher":
        from poi_assets.console.steps import Steps
        from poi_assets.pipeline.running.build import Watcher

        return Watcher() if self.quiet else Steps()

    def recover(self) -> list[Path]:
        """Finish what earlier commands left undone. If that is an erasure, give the imported files."""
        from poi_assets.assets.refresh import recover

        return recover(self.folder, self.watcher())

    @_command
    def run(self, experiment: str | None = None, *, publish: bool = False, cluster: str | None = None) -> Run:
        """Fit and evaluate what is stale. `publish` serves it from now on, if its model is accepted.

        `cluster` is the address of a Dask scheduler.
        """
        from poi_assets.api.running import run

        return run(self, experiment, publish, cluster)

    @_command
    def stale(self, experiment: str | None = None, *, publish: bool = False) -> "pl.DataFrame":
        """partition, why: what `run` would materialize."""
        from poi_assets.api.running import stale

        return stale(self, experiment, publish)

    @_command
    def tune(self, model: str, trials: int = 20) -> Tuning:
        """Search a model's settings on validation data. `trials` counts those of earlier calls."""
        from poi_assets.api.running import tune

        return tune(self, model, trials)

    @_command
    def report(self, experiment: str | None = None) -> "Report":
        """The latest results. If they are out of date, that is said."""
        from poi_assets.api.report import Report

        report = Report(self.folder, experiment)
        for caveat in report.caveats:
            say(caveat)
        return report

    def leaderboard(self, experiment: str | None = None) -> "pl.DataFrame":
        """A row for each task and model, on the test part, with 95% intervals."""
        report = self.report(experiment)
        for note in report.notes:
            self.say(note)
        return report.leaderboard

    @_command
    def sql(self, select: str) -> "pl.DataFrame":
        """One SELECT statement on the dataset and its results."""
        from poi_assets.api.query import result_of

        with result_of(self, select) as result:
            return result.pl()

    @_command
    def splits(
        self, experiment: str | None = None, split: str | None = None, *, out: str | Path | None = None
    ) -> "dict[str, pl.DataFrame]":
        """train, validation, pois, friendships, queries and any trails, for a model built elsewhere.

        They are also written to the folder `out`, with a guide.
        """
        from poi_assets.pipeline.experiments.external_splits import ExternalSplit

        self.recover()
        chosen = ExternalSplit.of(self.folder, experiment, split)
        return chosen.write(Path(out).expanduser()) if out else chosen.tables()

    def evaluate(
        self, lists: Any, name: str, experiment: str | None = None, split: str | None = None
    ) -> "pl.DataFrame":
        """`submit` the lists, and give the leaderboard that has them."""
        self.submit(lists, name, experiment, split)
        return self.leaderboard(experiment)

    @_command
    def submit(self, lists: Any, name: str, experiment: str | None = None, split: str | None = None) -> None:
        """Score a frame or a file of query_id (or user_id), rank (or score) and poi_id into the report."""
        from poi_assets.assets.refresh import refresh
        from poi_assets.pipeline.experiments.external_splits import ExternalSplit

        self.recover()
        chosen = ExternalSplit.of(self.folder, experiment, split)
        chosen.score(lists, name)
        refresh(self.folder, chosen.experiment, self.watcher())

    @_command
    def withdraw(self, name: str, experiment: str | None = None) -> None:
        """Take submitted lists out of the report."""
        from poi_assets.assets.refresh import refresh
        from poi_assets.pipeline.experiments import external_scores
        from poi_assets.pipeline.planning.plan import targets_of

        self.recover()
        experiment = targets_of(self.folder, experiment).experiment.name
        external_scores.discard(self.folder, valid_name(name, "model"))
        refresh(self.folder, experiment, self.watcher())

    @_command
    def recommender(self, model: str | None = None) -> "Recommender":
        """The published model, or the named one."""
        from poi_assets.serving.recommender import Recommender

        return Recommender.load(self.name, model, home=self.folder.home.root)

    @_command
    def export(
        self, out: str | Path | None = None, *, model: str | None = None, split: str = "full", n: int = 10
    ) -> "pl.DataFrame":
        """user_id, rank, poi_id, score: every user's best new places, also as a .csv, .parquet or .geojson.

        Another split than `full` gives the lists that were tested.
        """
        from poi_assets.console.bars import bars
        from poi_assets.serving.export import exported
        from poi_assets.store.fits import find_fit

        fit = find_fit(self.folder, model, split)
        if split != "full":
            from poi_assets.pipeline.publishing.caveats import of_results

            for caveat in of_results(self.folder):
                say(caveat)
        with bars(self.name, self.quiet):
            lists = exported(fit, Path(out).expanduser() if out else None, n, as_evaluated=split != "full")
        if out:
            self.say(f"Wrote {len(lists):,} recommendations by {fit.model} to {out}.")
        return lists

    @_command
    def rollback(self, version: int | None = None, *, clear: bool = False) -> int:
        """Serve an earlier version until the next new fit, or with `clear` the last run's; give it."""
        from poi_assets.pipeline.publishing.rollback import roll_back
        from poi_assets.store import fits

        if clear and version is not None:
            raise UserError("Pass --version or --clear, not both.")
        self.recover()
        roll_back(self.folder, version, clear)
        self.recover()  # tells MLflow
        live = cast(fits.Publication, fits.published(self.folder))
        self.say(f"Serving {live.champion}, version {live.version}, from {live.experiment}.")
        if fits.rolled_back(self.folder):
            self.say(f"That holds until the next new fit, or `poi rollback {self.name} --clear`.")
        return int(live.version)

    @_command
    def status(self) -> Status:
        """What it holds and serves, what is stale, and what went wrong."""
        from poi_assets.api.status import status

        return status(self.folder.home, self.name)

    @_command
    def imports(self) -> "pl.DataFrame":
        """A row for each import."""
        from poi_assets.store import warehouse

        with warehouse.read(self.folder) as connection:
            return connection.sql("SELECT * EXCLUDE (source), source FROM imports").pl()

    @_command
    def undo(self, import_id: int) -> None:
        """Take an import back."""
        from poi_assets.console.bars import bars
        from poi_assets.data import ingest

        with bars(self.name, self.quiet):
            facts = ingest.undo(self.folder, import_id)
        self.say(
            f"Import {import_id} is undone. {self.name} has {facts.checkins:,} check-ins by {facts.users:,} "
            f"users at {facts.pois:,} places. `poi run {self.name}` refits the models."
        )

    @_command
    def forget(
        self, users: Id | Iterable[Id] = (), *, before: date | str | None = None, missing_ok: bool = False
    ) -> Erasure:
        """Erase users, or the check-ins of earlier days, for good: from the data, models and reports.

        An id that is no user raises `NotFound` once the others are erased, unless that is `missing_ok`.
        """
        from poi_assets.data.ingest import limit_retention
        from poi_assets.pipeline.upkeep import erasure

        ids = set(map(str, [users] if isinstance(users, str) or not isinstance(users, Iterable) else users))
        if not ids and not before:
            raise UserError("Name users to forget, or a day with `before`.")
        limit = limit_retention(self.folder, _day(before)) if before else None
        unknown = sorted(erasure.request(self.folder, ids)) if ids else []
        inputs = {*self.recover(), *filter(Path.is_file, (self.folder.home.inbox / self.name).rglob("*"))}
        if unknown and not missing_ok:
            raise NotFound(f"{self.name} has no user {', '.join(map(repr, unknown))}. Any others are erased.")
        return Erasure(len(ids) - len(unknown), limit, unknown, sorted(inputs))

    @_command
    def export_user(self, user: Id) -> dict[str, Any]:
        """All that is held about one person."""
        from poi_assets.data import ingest

        return ingest.export_user(self.folder, str(user))

    @_command
    def remove(self) -> None:
        """Delete the dataset, with its models, reports and MLflow runs."""
        from poi_assets.assets.cleanup import remove_dataset

        remove_dataset(self.folder)


def _day(given: date | str) -> date:
    try:
        return given.date() if isinstance(given, datetime) else date.fromisoformat(str(given))
    except ValueError:
        raise UserError(f"{given!r} is not a day. Write it as 2024-03-31.") from None
