"""The held-out check-ins of one part of a split, as queries with their true answers."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from poi_assets.data.dataset import Checkins, Dataset, Split
from poi_assets.data.times import NO_TIME
from poi_assets.errors import Unsupported
from poi_assets.evaluation.measures import DEPTH, TRAIL_DEPTH
from poi_assets.evaluation.settings import EvaluationSettings
from poi_assets.kernels import Bools, Doubles, Ints, Longs, Rows, pointers
from poi_assets.models.base import Queries
from poi_assets.models.base.labelled import distinct_queries
from poi_assets.models.base.queries import MAX_CHECKINS


@dataclass(frozen=True)
class TaskQueries:
    """Distinct queries, each asking for one ranked list."""

    name: str
    """The task, or `first_visit` for the masked lists of `next`."""
    person: Ints
    """Rows of `EvaluationSet.people`."""
    queries: Queries
    banned: Rows | None = None
    """Places to leave out, beyond those that the fit knows the person has visited."""
    among: Ints | None = None
    depth: int = DEPTH
    """How long the lists must be."""


@dataclass(frozen=True)
class EvaluationSet:
    """Who is scored, and where they went. It depends on no model, so all models meet the same queries."""

    split: Split
    part: str
    settings: EvaluationSettings

    @property
    def data(self) -> Dataset:
        return self.split.data

    def _of_scored_users(self, frame: str) -> pl.DataFrame:
        held = self.split.validation if self.part == "train" else self.split.test
        rows = getattr(held, frame).filter(pl.col("user_checkins") >= self.settings.min_checkins)
        return rows.filter("tuning") if self.part == "train" else rows

    def _with_person(self, frame: str) -> pl.DataFrame:
        persons = self.people.select("user_id", person=pl.int_range(pl.len(), dtype=pl.Int32))
        return self._of_scored_users(frame).join(persons, on="user_id", maintain_order="left")

    @cached_property
    def checkins(self) -> pl.DataFrame:
        """The held-out check-ins of the users who are scored, with their row in `people` as `person`."""
        return self._with_person("checkins")

    @cached_property
    def ratings(self) -> Rows:
        """person × POI: each latest held-out rating."""
        rows = self._with_person("ratings").unique(["person", "poi"], keep="last")
        return Rows.from_pairs(rows["person"], rows["poi"], len(self.user), rows["rating"])

    @cached_property
    def people(self) -> pl.DataFrame:
        """user_id, user, and what the fit saw of them: their `checkins` and their top `region`."""
        people = pl.concat(
            self._of_scored_users(frame)["user_id", "user"] for frame in ("checkins", "ratings")
        )
        people = people.unique().sort("user_id")
        user = people["user"].to_numpy().astype(np.int32)
        regions = self.data.frequented.take(user)
        order = np.lexsort((-regions.values, regions.owners))
        top = np.where(regions.sizes, np.append(regions.indices[order], -1)[regions.indptr[:-1]], -1)
        names = pl.Series([*self.data.region_names, None], dtype=pl.String)
        return people.with_columns(checkins=self._visible_checkins(user), region=names.gather(top))

    @cached_property
    def user(self) -> Ints:
        return self.people["user"].to_numpy().astype(np.int32)

    @cached_property
    def visited(self) -> Rows:
        """person × POI held-out visit counts."""
        return self._totals(self.checkins)

    @cached_property
    def unseen_history(self) -> Rows:
        """person × POI validation visits that precede the test part, yet the tested fit has not seen."""
        if self.part == "train":
            return Rows.empty(len(self.user))
        persons = self.people.select("user_id").with_row_index("person")
        return self._totals(self.split.validation.checkins.join(persons, on="user_id"))

    @cached_property
    def digest(self) -> str:
        """Changes with the training data, the held-out data or the queries, and with nothing else."""
        digest = hashlib.sha256(self.settings.model_dump_json().encode())
        for ids in (self.data.users["user_id"], self.data.pois["poi_id"], self.people["user_id"]):
            digest.update(ids.str.join("\0").item().encode())
        ruled_out = np.flatnonzero(~self.discoverable)
        for array in (*self.data.checkins, *self.checkins["person", "poi", "time", "visits"], ruled_out):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:10]

    @cached_property
    def discoverable(self) -> Bools:
        """The places that count in `discover`: under the rules of a list, only those that it could hold."""
        data = self.data
        return (data.pois["recommendable"].to_numpy() & ~data.private) | (not data.lists.in_evaluation)

    def cutoffs(self, usual: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted({*usual, *self.settings.k}))

    def depth(self, usual: int = DEPTH) -> int:
        return max(self.cutoffs((usual,)))

    def is_new(self, person: Ints, poi: Ints) -> Bools:
        return ~self.data.visits.take(self.user).holds(person, poi)

    def sample(self, total: int, what: str) -> Longs:
        """Which of a task's queries are asked."""
        if not total:
            part = "validation" if self.part == "train" else "test"
            raise Unsupported(
                f"no user with {self.settings.min_checkins} or more check-ins has {what} in the {part} part"
            )
        if total <= self.settings.max_queries:
            return np.arange(total)
        random = np.random.default_rng(self.settings.sample_seed)
        return np.sort(random.choice(total, self.settings.max_queries, replace=False))

    def place_queries(self, task: str) -> tuple[TaskQueries, Rows, int]:
        """One query a user, its true places, and how many such queries there are before sampling."""
        truth, among, what = self.visited, None, "a check-in"
        if task == "discover":
            truth, what = truth.keep(self.is_new(truth.owners, truth.indices)), "a new place"
            truth = truth.in_columns(self.discoverable)
        elif task == "cold_start":
            unvisited = self.data.visitor_counts == 0
            truth, what = truth.keep(unvisited[truth.indices]), "a place that nobody had visited"
            among = np.flatnonzero(unvisited).astype(np.int32)
        eligible = np.flatnonzero(truth.sizes).astype(np.int32)
        person = eligible[self.sample(len(eligible), what)]
        queries = Queries.of(self.data, self.user[person], revisits=task == "any_place")
        return (
            TaskQueries(task, person, queries, among=among, depth=self.depth()),
            truth.take(person),
            len(eligible),
        )

    def timed_checkins(self) -> tuple[pl.DataFrame, int]:
        """The check-ins that `next` asks about, flagged if a `first_visit`, and how many there were."""
        if not self.data.has_times:
            raise Unsupported("the check-ins have no times")
        timed = self.checkins.filter(pl.col("time") != NO_TIME).select("person", "user", "time", "poi")
        rows = timed[self.sample(timed.height, "a timed check-in")]
        person, poi = rows["person"].to_numpy(), rows["poi"].to_numpy()
        first_visit = self.is_new(person, poi) & ~self.unseen_history.holds(person, poi)
        return rows.with_columns(first_visit=first_visit), timed.height

    def timed_queries(self, rows: pl.DataFrame, name: str) -> tuple[TaskQueries, Longs]:
        """The distinct queries of some timed check-ins, and each check-in's query."""
        queries, query = distinct_queries(self.data, rows, "person", revisits=name == "next")
        person = np.empty(len(queries), np.int32)
        person[query] = rows["person"]
        masked = name == "first_visit" and len(self.unseen_history.indices)
        banned = self.unseen_history.take(person) if masked else None
        return TaskQueries(name, person, queries, banned, depth=self.depth()), query

    @cached_property
    def since_the_fit(self) -> pl.DataFrame:
        """Each person's check-ins that the fit has not seen, oldest first. `held` marks this part's."""
        rows = self.checkins.with_columns(held=True)
        if self.part == "train":
            return rows
        persons = self.people.select("user_id", person=pl.int_range(pl.len(), dtype=pl.Int32))
        earlier = self.split.validation.checkins.join(persons, on="user_id", maintain_order="left")
        return pl.concat([earlier.with_columns(held=False), rows]).sort("person", "time", maintain_order=True)

    def trail_ends(self) -> tuple[Longs, int]:
        """The rows of `since_the_fit` that the trail tasks ask about, and how many there were.

        Each ends a trajectory, has a user and a place that the fit saw, and is later than all it saw of them.
        """
        if not self.data.has_times:
            raise Unsupported("the check-ins have no times")
        rows, known = self.since_the_fit, self.data.checkins
        goes_on = pl.col("continues").shift(-1) & (pl.col("person").diff(-1) == 0)
        ends = rows.select(pl.col("held") & pl.col("continues") & ~goes_on.fill_null(False)).to_series()
        user, poi, time = (rows[name].to_numpy() for name in ("user", "poi", "time"))
        seen = (
            (user >= 0) & (known.indptr[user + 1] > known.indptr[user]) & (self.data.visitor_counts[poi] > 0)
        )
        asked = np.flatnonzero(ends.to_numpy() & seen & (time >= known.time[known.indptr[user + 1] - 1]))
        return asked[self.sample(len(asked), "two check-ins within a day of each other")], len(asked)

    def trail_queries(self, task: str) -> tuple[TaskQueries, Ints, int]:
        """Queries for `trail_ends`, told the visits before them; their true places; how many there were."""
        (asked, available), rows = self.trail_ends(), self.since_the_fit
        person = rows["person"].to_numpy()
        columns = (rows[name].to_numpy(writable=True) for name in ("poi", "time", "visits"))
        later = Checkins(pointers(np.bincount(person)), *columns)
        earlier = later.between(np.maximum(later.indptr[person[asked]], asked - MAX_CHECKINS), asked)
        time = later.time[asked] if task == "trail_timed" else None
        queries = Queries.of(self.data, self.user[person[asked]], time, revisits=True).after(earlier)
        return (
            TaskQueries(task, person[asked], queries, depth=self.depth(TRAIL_DEPTH)),
            later.poi[asked],
            available,
        )

    def _totals(self, rows: pl.DataFrame) -> Rows:
        return Rows.from_pairs(rows["person"], rows["poi"], len(self.user), rows["visits"])

    def _visible_checkins(self, user: Ints) -> Doubles:
        visits = self.data.visits
        before = np.concatenate([[0], np.cumsum(visits.values, dtype=np.float64)])
        return np.append(np.diff(before[visits.indptr]), 0)[user]
