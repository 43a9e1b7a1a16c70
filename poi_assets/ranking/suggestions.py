"""Lists as a person sees them: near places first, varied, and with room for new places.

Serving, export and the `discover` task all make theirs here.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poi_assets.data.dataset import Dataset
from poi_assets.kernels import Bools, Floats, Ints, Rows, listed_in
from poi_assets.kernels.chunks import blocks
from poi_assets.models.base import Candidates, Model, Queries
from poi_assets.models.base.selection import select
from poi_assets.ranking.catalogue import Catalogue
from poi_assets.ranking.top import exclusions_of, top_n
from poi_assets.ranking.variety import (
    BRAND_REACH,
    CATEGORY_REACH,
    FIRST_NEW_SLOT,
    NEW,
    NEW_SLOT_EVERY,
    PAGE,
    arrange,
    falling,
)

BLOCK_QUERIES = 4096
SPARE_NEW_PLACES = 8
"""For those that the brand cap refuses, or that the model has listed already."""


class Variety(NamedTuple):
    """The most places of one brand in a list, and of one category in ten ranks. 0 is no limit."""

    per_brand: int = 0
    per_category: int = 0
    new_places: bool = False


UNVARIED = Variety()
DISCOVERY = Variety(per_brand=2, per_category=4, new_places=True)

Lists = tuple[Ints, Floats]
"""Each query's POIs and their scores, best first. -1 ends a short list."""


@dataclass(frozen=True)
class Selection:
    """Which places may be listed, and by what rules. The masks cover the whole catalogue."""

    catalogue: Catalogue
    private: Bools
    closed: Bools
    variety: Variety = UNVARIED
    areas: Callable[[], Iterable[Ints | None]] = lambda: [None]
    """Where to look, and where next if a list is still short. Each holds the last; None is everywhere."""

    def lists(self, model: Model, queries: Queries, n: int, banned: Rows | None = None) -> Lists:
        """Each query's list of n. Its scores never rise."""
        if len(queries) > BLOCK_QUERIES:
            parts = [
                self.lists(model, queries.take(rows), n, banned and banned.take(rows))
                for rows in blocks(len(queries), BLOCK_QUERIES)
            ]
            return np.concatenate([poi for poi, _ in parts]), np.concatenate([score for _, score in parts])
        capped = any(self.variety)
        poi, score = self._arranged(model, queries, n, banned, whole=not capped)
        if capped and len(short := np.flatnonzero(poi[:, -1] < 0).astype(np.int32)):
            again = model, queries.take(short), n, banned and banned.take(short)
            poi[short], score[short] = self._arranged(*again, whole=True)
        return poi, falling(score)

    def _arranged(self, model: Model, queries: Queries, n: int, banned: Rows | None, whole: bool) -> Lists:
        variety = self.variety
        depth = -(-n // PAGE) * PAGE + (BRAND_REACH if whole else CATEGORY_REACH) if any(variety) else n
        tiers, found = [], np.zeros(len(queries), np.int64)
        for tier in self._tiers(model, queries, depth, banned):
            tiers.append(tier)
            found += (tier[0] >= 0).sum(axis=1)
            if found.min(initial=depth) >= (depth if whole else n):
                break
        numbers = list(range(len(tiers)))
        if variety.new_places and n >= FIRST_NEW_SLOT and self.catalogue.new_places.any:
            tiers.append(self._for_new_slots(queries, n // NEW_SLOT_EVERY + SPARE_NEW_PLACES, banned))
            numbers.append(NEW)
        if len(tiers) == 1 and not any(variety):
            return tiers[0]
        nothing = np.full((len(queries), 1), -1, np.int32), np.zeros((len(queries), 1), np.float32)
        poi, score = (np.concatenate(side, axis=1) for side in zip(*tiers, nothing, strict=True))
        tier_of = np.repeat(np.array([*numbers, 0], np.int32), [*(len(one.T) for one, _ in tiers), 1])
        brand, category = self.catalogue.keys
        columns = arrange(poi, brand[poi], category[poi], tier_of, *variety[:2], n, whole)
        rows = np.arange(len(queries))[:, None]
        return poi[rows, columns], score[rows, columns]

    def _tiers(self, model: Model, queries: Queries, depth: int, banned: Rows | None) -> Iterator[Lists]:
        """The best of each area that were not in the last, and after them its places that the fit lacks."""
        fitted, size = queries.data.n_pois, len(self.private)
        inner = np.empty(0, np.int32)
        for area in self.areas():
            among = area
            if len(inner):
                outer = np.arange(size, dtype=np.int32) if area is None else area
                among = outer[~listed_in(inner, outer)]
            known = None if among is None else among[: among.searchsorted(fitted)]
            if known is None or len(known):
                yield top_n(
                    model,
                    queries,
                    depth,
                    among=known,
                    banned=banned,
                    private=self.private,
                    closed=self.closed,
                )
            added = (
                np.arange(fitted, size, dtype=np.int32)
                if among is None
                else among[among.searchsorted(fitted) :]
            )
            if len(added):
                yield self._matched(queries, Candidates.shared(added, len(queries)), depth, banned, least=0)
            inner = inner if area is None else area

    def _for_new_slots(self, queries: Queries, n: int, banned: Rows | None) -> Lists:
        """New places that match, from the first area around a position, or else from the person's area."""
        new, area = self.catalogue.new_places, next(iter(self.areas()))
        if queries.point is not None and area is not None:
            candidates = new.among(area, len(queries))
        else:
            candidates = new.around(queries.taste)
            candidates = candidates if area is None else candidates.keep(listed_in(area, candidates.poi))
        return self._matched(queries, candidates, n, banned, least=1e-9)

    def _matched(self, queries: Queries, new: Candidates, n: int, banned: Rows | None, least: float) -> Lists:
        """The new places with the best matches. They have no scores, as no model has given any."""
        match = self.catalogue.new_places.match(queries.taste, new)
        exclusions = exclusions_of(queries, banned, self.private, self.closed)
        ties = self.catalogue.new_places.ties, np.zeros(len(queries), np.int32)
        poi, match = select(match, new, exclusions, *ties, n)
        return np.where(match >= least, poi, np.int32(-1)), np.full_like(match, np.nan)


def discoveries(catalogue: Catalogue, private: Bools, closed: Bools) -> Selection:
    """The rules of a list of new places, where a query changes none."""
    return Selection(catalogue, private, closed | ~catalogue.recommendable, DISCOVERY)


def as_evaluated(data: Dataset) -> Selection:
    """How the `discover` task makes a fit's lists. It knows of no closures."""
    rules = discoveries if data.lists.in_evaluation else Selection
    return rules(Catalogue(data, data.pois), data.private, np.zeros_like(data.private))
