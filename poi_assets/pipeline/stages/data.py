"""The warehouse as an asset, and the splits that are cut from it."""

import numpy as np
import polars as pl

from poi_assets.data.dataset import Split
from poi_assets.data.health import Health, data_age, examine
from poi_assets.data.prepare import split_tables
from poi_assets.data.privacy import PrivacySettings, explanations
from poi_assets.data.recommendable import ListSettings, commonest
from poi_assets.data.settings import EventSettings, FilterSettings, Portion, SplitSettings
from poi_assets.pipeline.planning.stage import Notes, stage
from poi_assets.store import artifacts, current, warehouse
from poi_assets.store.home import DatasetHome


def describe_raw(health: Health) -> Notes:
    return Notes(health.counts, previews={"categories": health.categories, "months": health.months})


def has_checkins(health: Health) -> bool:
    """The dataset has at least one check-in."""
    return health.counts["checkins"] > 0


def checkins_are_sound(health: Health) -> bool:
    """Every check-in has a user, a place in the catalogue and a positive number of visits."""
    return health.counts["unsound_checkins"] == 0


def data_is_recent(dataset: DatasetHome) -> str | None:
    """New data has arrived lately."""
    return data_age(warehouse.facts(dataset))


def volume_is_steady(health: Health) -> str | None:
    """The number of check-ins, in all and per day, is much as it was."""
    return health.volume_change


def extent_is_steady(health: Health) -> str | None:
    """The places lie about where they did."""
    return health.extent_change


def rejects_are_steady(health: Health) -> str | None:
    """The share of rows set aside has not jumped."""
    return health.rejects_change


@stage(
    group="data",
    describe=describe_raw,
    checks=[has_checkins, checkins_are_sound],
    alerts=[data_is_recent, volume_is_steady, extent_is_steady, rejects_are_steady],
)
def raw_checkins(dataset: DatasetHome) -> Health:
    """The check-ins, places and friendships in the dataset's DuckDB warehouse."""
    last = current.pointer(dataset, "raw_checkins", "raw_checkins")
    known = last and artifacts.intact(dataset.artifacts / last.artifact)
    return examine(dataset, artifacts.load(dataset.artifacts / last.artifact) if last and known else None)


def describe_split(split: Split, filters: FilterSettings) -> Notes:
    data = split.data
    counts = {"users": data.n_users, "pois": data.n_pois, "regions": len(data.region_names)}
    counts |= {"visible_checkins": len(data.checkins.poi), "private_pois": int(data.private.sum())}
    counts |= {
        "validation_checkins": len(split.validation.checkins),
        "test_checkins": len(split.test.checkins),
    }
    counts |= {"saved_pairs": len(data.saves.indices), "disliked_pairs": len(data.dislikes.indices)}
    counts |= {f"removed_by_{name}": rows for name, rows in split.removed.items()}
    counts |= {f"private_by_{rule}": places for rule, places in split.hidden.items()}
    regions = pl.DataFrame({"region": data.region_names, "pois": np.diff(data.region_start)})
    busiest = data.spatial_index.most_visited[data.well_known[data.spatial_index.most_visited]][:10]
    visitors = data.visitor_counts[busiest].astype(np.int64)
    places = data.pois[busiest].select("poi_id", "name", "category", visitors=visitors)
    warnings = [f"the filter {name} removed {rows:,} check-ins" for name, rows in split.removed.items()]
    if split.rule == "given" and filters.model_copy(update={"withhold_pois": 0}).tag():
        warnings.append("the dataset's own split is never filtered; choose another split to use [filters]")
    warnings += [
        f"{rows:,} rows of the event {event[:40]!r} are left out; give it a weight under [events]"
        for event, rows in split.unweighted.items()
    ]
    if split.rule == "full":
        warnings += explanations(split.hidden, data.privacy)
        if (left_out := data.pois.filter(~pl.col("recommendable"), ~data.private)).height:
            kinds = commonest(left_out["category"])
            warnings.append(
                f"{left_out.height:,} places are not offered as discoveries ({kinds}); "
                "`include` under [lists], or a recommendable column, brings them back"
            )
    previews = {"most_visited": places, "regions": regions.sort("pois", "region", descending=True).head(10)}
    return Notes(counts, previews=previews, warnings=warnings)


def no_checkin_is_in_two_parts(split: Split) -> bool:
    """Each check-in is in exactly one of train, validation and test."""
    numbers = pl.concat(rows["seq"] for rows in (split.seen, split.validation.checkins, split.test.checkins))
    return numbers.n_unique() == len(numbers) == split.total


def unseen_pairs_are_unseen(split: Split) -> bool:
    """Where a split is over user-POI pairs, no test pair is among those that the fit sees."""
    if split.rule != "random" and (split.rule != "temporal" or split.data.has_times):
        return True
    known = split.test.checkins.filter(pl.col("user") >= 0)
    return not split.data.visits.holds(known["user"].to_numpy(), known["poi"].to_numpy()).any()


@stage(
    group="data",
    describe=describe_split,
    checks=[no_checkin_is_in_two_parts, unseen_pairs_are_unseen],
    exposes=["data", "validation"],
)
def filtered_dataset(
    portion: Portion,
    events: EventSettings,
    filters: FilterSettings,
    privacy: PrivacySettings,
    lists: ListSettings,
    settings: SplitSettings,
    checked: Health,
    dataset: DatasetHome,
) -> Split:
    """The filtered check-ins that one fit may see, and those held out from it."""
    with warehouse.read(dataset) as database:
        facts = warehouse.facts_of(database)
        return split_tables(
            database, facts.parts, facts.rating_scale, portion, events, filters, privacy, lists, settings
        )
