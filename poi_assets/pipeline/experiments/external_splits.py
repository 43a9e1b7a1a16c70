"""A split for a model built elsewhere: writing it out, and scoring the lists that come back."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from poi_assets.data.dataset import Split
from poi_assets.data.ingest import read_table
from poi_assets.data.settings import PartName
from poi_assets.errors import NotFound, Unsupported, UserError
from poi_assets.evaluation.boards import CONDITIONS
from poi_assets.evaluation.evaluate import Evaluation
from poi_assets.evaluation.evaluation_set import EvaluationSet
from poi_assets.evaluation.measures import TRAIL_DEPTH
from poi_assets.evaluation.study import External
from poi_assets.evaluation.submission import local_time, queries_of, score_submission, trails_of
from poi_assets.pipeline.experiments import external_scores
from poi_assets.pipeline.mlflow import tracking
from poi_assets.pipeline.planning.graph import Trial, evaluation_node, flattened, in_order
from poi_assets.pipeline.planning.plan import Plan, targets_of
from poi_assets.pipeline.planning.stage import catalog
from poi_assets.pipeline.running.build import build
from poi_assets.pipeline.stages.evaluation import scores
from poi_assets.store import artifacts
from poi_assets.store.files import PARTIAL, replacing
from poi_assets.store.home import DatasetHome, valid_name
from poi_assets.store.spreadsheet import inert

COLUMNS = {
    "query_id": ["query", "qid"],
    "user_id": ["user", "uid"],
    "poi_id": ["poi", "item_id", "item", "venue_id", "place_id"],
    "rank": ["position"],
    "score": ["prediction"],
}
GUIDE = """\
The {split} split of {dataset}, for a model built elsewhere. These files hold personal data.

Tune by training on train.csv and scoring on validation.csv. For the final lists, train on {final}.
The test part's answers are not here: `poi evaluate` holds them.

For each row of queries.csv, rank {depth} places of pois.csv. The task says which places may be listed:

  discover     none that the user has visited in {final}
  next         any; the query gives the local time
  first_visit  as next, but none that the user has visited in train.csv or validation.csv
  any_place    any
  cold_start   only places that nobody has visited in {final}
  trail        any, and {trail_depth} of them; trails.csv gives the user's visits since training, oldest first
  trail_timed  as trail; the query gives the local time

A trail holds held-out visits, which answer other queries. Use it for its own query alone.

Write the lists as query_id,rank,poi_id (or with a score in place of the rank). For discover alone,
user_id will do in place of query_id. A query without a list counts as a miss. Then run:

  poi evaluate {dataset} lists.csv --as my-model --experiment {experiment} --split {split}
"""


@dataclass(frozen=True)
class ExternalSplit:
    """One split of an experiment, on the dataset as it stands."""

    plan: Plan
    experiment: str
    trial: Trial

    @staticmethod
    def of(dataset: DatasetHome, experiment: str | None, split: str | None) -> ExternalSplit:
        """By default the standard split, or else the experiment's first."""
        found = targets_of(dataset, experiment).experiment
        trials = sorted(found.trials, key=lambda trial: trial.split != "standard")
        trial = next((trial for trial in trials if split in (None, trial.split)), None)
        if trial is None:
            names = ", ".join(dict.fromkeys(trial.split for trial in trials))
            raise NotFound(f"The experiment {found.name} has no split {split!r}. It has: {names}.")
        return ExternalSplit(Plan(dataset), found.name, trial)

    def eval_set(self, part: PartName) -> EvaluationSet:
        """It needs the split alone, so no model is fitted for it."""
        arguments = evaluation_node(self.trial, part).arguments
        for node in in_order([arguments["split"].node]):
            build(self.plan, node)
        try:
            split = artifacts.load_recipe(self.plan.dataset.artifacts, self.plan.recipe(arguments["split"]))
        except Unsupported as reason:
            raise UserError(f"{self.plan.dataset.name} has no {self.trial.split} split: {reason}.") from None
        return EvaluationSet(split, part, arguments["settings"])

    def tables(self) -> dict[str, pl.DataFrame]:
        """The training parts, the catalogue and the queries."""
        return _tables(self.eval_set("train").split, self.eval_set("trainval"))

    def write(self, folder: Path) -> dict[str, pl.DataFrame]:
        """Write the tables, all or none, and give them."""
        if folder.exists() and not folder.is_dir():
            raise UserError(f"{folder} is a file. Name a folder.")
        eval_set = self.eval_set("trainval")
        tables = _tables(self.eval_set("train").split, eval_set)
        files = {f"{name}.csv": table for name, table in tables.items()}
        if taken := [name for name in (*files, "README.txt") if (folder / name).exists()]:
            raise UserError(f"{folder} already has {', '.join(taken)}. Name another folder, or delete them.")
        final = (
            "train.csv alone" if eval_set.split.validation.checkins.height else "train.csv and validation.csv"
        )
        names = {"dataset": self.plan.dataset.name, "experiment": self.experiment, "split": self.trial.split}
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as drafts:
            for name, table in files.items():
                draft = drafts.enter_context(replacing(folder / name))
                inert(table).write_csv(draft, datetime_format="%Y-%m-%d %H:%M:%S")
            drafts.enter_context(replacing(folder / "README.txt")).write_text(
                GUIDE.format(
                    final=final, depth=eval_set.depth(), trail_depth=eval_set.depth(TRAIL_DEPTH), **names
                )
            )
        return tables

    def score(self, lists: Any, model: str) -> Evaluation:
        """Score a frame or a file of ranked lists, log it to MLflow, and keep it for the report."""
        dataset = self.plan.dataset
        if valid_name(model, "model").lower() in (*catalog().models, "mean"):
            raise UserError(f"{model} is a built-in model. Choose another name, such as my-{model}.")
        with TemporaryDirectory(prefix=PARTIAL, dir=dataset.root) as scratch:
            file = _as_file(lists, Path(scratch))
            lines = read_table(file, COLUMNS, dataset.root, optional=COLUMNS.keys() - {"poi_id"})
        eval_set = self.eval_set("trainval")
        evaluation = score_submission(eval_set, lines, file.name)
        conditions = flattened(own for own in self.trial.settings if own.section in CONDITIONS)
        params = {"model": model, "data.split": self.trial.split, "data.part": eval_set.part, **conditions}
        tags = {"asset": "evaluation", "external": "true", "fingerprint": eval_set.digest}
        tags[tracking.EXPERIMENT_TAG + self.experiment] = "true"
        with tracking.tracked(
            dataset, f"evaluation {self.trial.split}.trainval_{model}", params, tags
        ) as run:
            run.log(scores(evaluation))
            external_scores.store(
                dataset, External(model, self.experiment, self.trial.split, eval_set.digest, evaluation)
            )
        return evaluation


def _as_file(lists: Any, scratch: Path) -> Path:
    """A frame goes through a file too, so that both are read and checked alike."""
    if isinstance(lists, str | PurePath):
        return Path(lists).expanduser()
    if hasattr(lists, "reset_index") and any(lists.index.names):  # pandas may keep ids in its index
        lists = lists.reset_index()
    try:
        frame = lists if isinstance(lists, pl.LazyFrame) else pl.LazyFrame(lists)
        frame.sink_parquet(file := scratch / "the frame")
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise UserError(f"The lists must be a path, or a Polars, pandas or Arrow frame: {error}") from None
    return file


def _tables(train: Split, eval_set: EvaluationSet) -> dict[str, pl.DataFrame]:
    data = train.data
    user_id = data.users["user_id"]

    def visits(rows: pl.DataFrame) -> pl.DataFrame:
        poi_id = data.pois["poi_id"].gather(rows["poi"])
        return rows.select("user_id", poi_id, local_time(pl.col("time")), "visits")

    seen = pl.DataFrame(dict(zip(("poi", "time", "visits"), data.checkins[1:], strict=True)))
    friends, friend_id = eval_set.data.friends, eval_set.data.users["user_id"]
    friends = friends.keep(friends.owners < friends.indices)
    trails = trails_of(eval_set)
    return ({} if trails is None else {"trails": trails}) | {
        "train": visits(seen.with_columns(user_id.gather(data.checkins.owners))),
        "validation": visits(train.validation.checkins),
        "pois": data.pois.select(
            *("poi_id", "name", "lat", "lon", "category", "category_path", "recommendable"),
            pl.col("tags").list.join(", "),
            region=pl.Series(data.region_names).gather(data.region),
        ),
        "friendships": pl.DataFrame(
            {"user_id": friend_id.gather(friends.owners), "friend_id": friend_id.gather(friends.indices)}
        ),
        "queries": queries_of(eval_set).drop("person", "time", "row"),
    }
