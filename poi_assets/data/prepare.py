"""From a warehouse's tables to one part of one split."""

from dataclasses import replace
from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection

from poi_assets.data.assemble import TEST, TRAIN, VALIDATION, assemble, hold_out, order_places
from poi_assets.data.dataset import Heldout, Split, Validation
from poi_assets.data.documents import keywords
from poi_assets.data.filters import apply_filters
from poi_assets.data.highlights import highlights
from poi_assets.data.privacy import PrivacySettings, private_places, unfounded_visits
from poi_assets.data.recommendable import ListSettings, recommendable
from poi_assets.data.regions import with_regions
from poi_assets.data.settings import (
    EventSettings,
    FilterSettings,
    PartName,
    Portion,
    SplitName,
    SplitSettings,
)
from poi_assets.data.times import NO_TIME, TRAJECTORY_GAP
from poi_assets.errors import Unsupported
from poi_assets.progress import reporter
from poi_assets.store import warehouse
from poi_assets.store.home import DatasetHome
from poi_assets.store.sql import statement


def _divide(database: DuckDBPyConnection, rule: str, settings: SplitSettings, parts: tuple[str, ...]) -> int:
    """Make the table `parted`: `kept`, with each check-in's part. Gives how many are visits."""
    [(rows, timed)] = database.execute(
        "SELECT count(*) FILTER (visits > 0), count(instant) FROM kept"
    ).fetchall()
    seed: dict[str, Any] = {"seed": settings.seed}
    carving = seed | {"validation": 0.1 if settings.validation is None else settings.validation}
    if not rows:
        raise Unsupported("the filters leave no check-ins")
    match rule:
        case "full":
            database.execute(statement("split/full"))
        case "temporal" if timed:
            database.execute(statement("split/temporal"), settings.cuts())
        case "temporal":
            database.execute(statement("split/shuffled"), seed | settings.cuts())
        case "leave_one_out":
            database.execute(statement("split/leave_one_out"), seed)
        case "cutoff" if timed:
            database.execute(statement("split/cutoff"), {"cutoff": settings.cutoff} | settings.cuts())
        case "trajectories" if timed:
            database.execute(
                statement("split/trajectories"), {"gap": TRAJECTORY_GAP} | settings.cuts(test=0.1)
            )
            [(rows,)] = database.execute("SELECT count(*) FROM parted WHERE visits > 0").fetchall()
        case "cutoff" | "trajectories":
            raise Unsupported(f"the {rule} split needs times, and the check-ins have none")
        case "given" if "test" in parts:
            database.execute(statement("split/given"), carving | {"carve": "validation" not in parts})
        case "given":
            raise Unsupported("the given split needs a test part, and the dataset brings none")
        case "random":
            database.execute(statement("split/random"), seed | settings.cuts(validation=0.08))
        case _:
            database.execute(statement("split/fold"), carving | {"fold": int(rule.removeprefix("fold"))})
    return rows


def _with_keywords(database: DuckDBPyConnection, places: pl.DataFrame, hidden: pl.DataFrame) -> pl.DataFrame:
    none = pl.lit([], pl.List(pl.String))
    if not database.execute(statement("documents/any_text")).fetchall():
        return places.with_columns(keywords=none)
    database.register("hidden", hidden)
    places = places.join(keywords(database), on="place", how="left", maintain_order="left")
    return places.with_columns(pl.col("keywords").fill_null(none))


def split_tables(
    database: DuckDBPyConnection,
    parts: tuple[str, ...],
    scale: tuple[float, float] | None,
    portion: Portion,
    events: EventSettings,
    filters: FilterSettings,
    privacy: PrivacySettings,
    lists: ListSettings,
    settings: SplitSettings,
) -> Split:
    """Filter and split the tables checkins, claimed, pois and friendships, and lay out what a portion sees.

    `parts` and `scale` are the check-ins' own parts and rating scale. The connection is closed.
    """
    portion = portion.resolved(parts)
    rule = "full" if portion.part == "full" else portion.split
    if rule == "given":  # a benchmark's figures compare only on all of it
        filters = FilterSettings(regions=filters.regions, withhold_pois=filters.withhold_pois)

    reached = reporter("splitting", 100)  # in rough percentages of the time
    places = with_regions(database.sql(statement("filter/catalogue")).pl(), filters.regions)
    digests = places.select("digest")
    places = places.drop("digest").with_columns(
        recommendable(places, lists), place=pl.int_range(pl.len(), dtype=pl.Int32)
    )
    database.register("places", places.select("poi_id", "place"))
    reached(15)
    database.register(
        "event_weights", pl.DataFrame(events.weights(), ["event", "weight", "is_visit"], orient="row")
    )
    unweighted = dict(database.execute(statement("filter/unweighted")).fetchall())
    database.execute(statement("split/draw"))
    database.execute(statement("filter/people"))
    database.execute(statement("filter/kept"), {"scale": scale if events.ratings else None})
    reached(30)
    places, removed = apply_filters(database, places, filters)
    total = _divide(database, rule, settings, parts)
    reached(55)
    if filters.withhold_pois and rule != "full":
        share = {"seed": settings.seed, "share": filters.withhold_pois}
        database.execute(statement("split/withhold"), share)
    seen = TRAIN if portion.part == "train" else VALIDATION
    privacy = privacy.model_copy(update={"strict": privacy.strict or rule == "full"})
    database.execute("SET VARIABLE seen = ?", [seen])
    database.execute(statement("privacy/split"))
    hidden = private_places(database, privacy, places["place"].clear())
    unfounded = unfounded_visits(database, hidden)["seq"].cast(pl.UInt32)
    total, hidden = total - len(unfounded), hidden.drop("keeper")
    places = places.join(hidden, left_on="place", right_on="poi_id", how="left", maintain_order="left")
    places = _with_keywords(database, places, hidden)
    rows = database.sql(statement("split/ordered"), params={"no_time": NO_TIME}).pl()
    rows = rows.remove(pl.col("seq").is_in(unfounded.implode()))
    people = database.sql("SELECT * FROM people ORDER BY person").pl()
    friends = database.sql(statement("split/friends")).pl()
    database.close()  # its memory is needed below

    reached(70)
    places, rows = order_places(places, rows)
    reached(80)
    visible = rows.filter(pl.col("part") <= seen)
    seen_visits = visible.filter(pl.col("visits") > 0).select("seq")
    if seen_visits.is_empty():
        raise Unsupported(f"the {rule} split leaves no check-ins to train on")
    in_evaluation = rule == "full" or (lists.in_evaluation and rule != "given")
    lists = lists.model_copy(update={"in_evaluation": in_evaluation})
    data = assemble(visible, people, places, friends, privacy, lists, digests)
    if rule == "full":
        data = replace(data, highlights=highlights(data))
    reached(100)
    unseen = rows.filter(pl.col("part") <= VALIDATION) if seen == TRAIN else rows.clear()
    validation = Validation(*hold_out(unseen, VALIDATION, people, data))
    test = Heldout(*hold_out(rows, TEST, people, data))
    by_rule = dict(sorted(places.filter(data.private)["rule"].value_counts().iter_rows()))
    return Split(data, validation, test, rule, removed, by_rule, total, seen_visits, unweighted)


def prepare_split(
    dataset: DatasetHome,
    split: SplitName = "standard",
    part: PartName = "train",
    filters: FilterSettings | None = None,
    privacy: PrivacySettings | None = None,
) -> Split:
    """One part of a split of a dataset, outside the pipeline."""
    settings = (
        EventSettings(),
        filters or FilterSettings(),
        privacy or PrivacySettings(),
        ListSettings(),
        SplitSettings(),
    )
    with warehouse.read(dataset) as database:
        facts = warehouse.facts_of(database)
        return split_tables(
            database, facts.parts, facts.rating_scale, Portion(split=split, part=part), *settings
        )
