"""What a warehouse holds, and whether it has changed in a way that suggests a faulty export."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl

from poi_assets.operations import operations
from poi_assets.store import warehouse
from poi_assets.store.home import DatasetHome
from poi_assets.store.sql import statement
from poi_assets.store.warehouse import Extent, Facts, Import

TOTAL_FACTOR = 2
DAILY_FACTOR = 4
EXTENT_FACTOR = 2
REJECTS_RISE = 0.05


@dataclass(frozen=True)
class Health:
    """Each change is a message, or None where there is nothing to say."""

    counts: dict[str, int]
    extent: Extent | None
    categories: pl.DataFrame
    months: pl.DataFrame
    volume_change: str | None
    extent_change: str | None
    rejects_change: str | None


def data_age(facts: Facts) -> str | None:
    """A warning where nothing has been added for too long."""
    age = datetime.now(UTC) - facts.imports[-1].when if facts.imports else timedelta()
    if age > timedelta(days=operations().stale_days):
        return f"no new data has been added for {age.days} days"
    return None


def _per_day(imports: list[Import]) -> float:
    spans = [
        (one.last_time - one.first_time) / timedelta(days=1)
        for one in imports
        if one.last_time and one.first_time
    ]
    return sum(one.kept for one in imports) / sum(max(span, 1) for span in spans)


def _volume_change(facts: Facts, before: Health | None) -> str | None:
    was = before.counts["checkins"] if before else 0
    if was and not 1 / TOTAL_FACTOR <= facts.checkins / was <= TOTAL_FACTOR:
        return f"the check-ins went from {was:,} to {facts.checkins:,}"
    timed = [one for one in facts.imports if one.kept and one.first_time]
    if len(timed) > 1 and timed[-1] is facts.imports[-1]:
        usual, latest = _per_day(timed[-8:-1]), _per_day(timed[-1:])
        if not 1 / DAILY_FACTOR <= latest / usual <= DAILY_FACTOR:
            return f"the latest import has {latest:,.0f} check-ins a day, against {usual:,.0f} before"
    return None


def _extent_change(was: Extent | None, now: Extent | None) -> str | None:
    if was is None:
        return None
    if now is None:
        return "the places have lost their coordinates"
    size = max(min(max(box.north - box.south, box.east - box.west) for box in (was, now)), 0.1)
    if max(abs(a - b) for a, b in zip(was, now, strict=True)) > size * (EXTENT_FACTOR - 1):
        first, second = (", ".join(f"{edge:.2f}" for edge in box) for box in (was, now))
        return f"the places' bounding box went from ({first}) to ({second})"
    return None


def _rejects_change(facts: Facts, before: Health | None) -> str | None:
    if before is None or not facts.imports:
        return None
    last = facts.imports[-1]
    latest = last.rejected / max(last.kept + last.rejected, 1)
    usual = before.counts["rejected_rows"] / max(
        before.counts["checkins"] + before.counts["rejected_rows"], 1
    )
    if last.kept and latest > usual + REJECTS_RISE:
        return f"{latest:.0%} of the latest import's rows were set aside, against {usual:.0%} before"
    return None


def examine(dataset: DatasetHome, before: Health | None) -> Health:
    """The warehouse now, beside what it was at the last run."""
    with warehouse.read(dataset) as database:
        facts = warehouse.facts_of(database)
        counts = {name: getattr(facts, name) for name in ("checkins", "users", "pois", "friendships")}
        counts["rejected_rows"] = facts.rejected
        counts["unsound_checkins"] = database.execute(statement("health/unsound")).fetchall()[0][0]
        return Health(
            counts=counts,
            extent=facts.extent,
            categories=database.sql(statement("health/categories")).pl(),
            months=database.sql(statement("health/months")).pl(),
            volume_change=_volume_change(facts, before),
            extent_change=_extent_change(before.extent if before else None, facts.extent),
            rejects_change=_rejects_change(facts, before),
        )
