"""Places like a given place: the same visitors, the same words, and a little for being near."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from poi_assets.data.highlights import MIN_PEOPLE
from poi_assets.kernels import Floats, Ints, Rows
from poi_assets.kernels.sphere import distance_km
from poi_assets.models.base import Candidates, Model, Queries
from poi_assets.models.base.scoring import lookup
from poi_assets.ranking.catalogue import Catalogue
from poi_assets.ranking.new_places import LABEL_LISTS
from poi_assets.serving.lists.reasons import MAX_REASONS, WALK_M, metres

LABELS = pl.concat_list(LABEL_LISTS).list.set_difference([None, ""])
VISITORS_READ = 2_000
WORDS, NEARNESS, HALF_KM = 0.5, 0.1, 2.0


@dataclass(frozen=True)
class SimilarPlaces(Model):
    """Scores the candidates of a single query by their likeness to one place."""

    place: int
    catalogue: Catalogue

    @cached_property
    def _people(self) -> Ints:
        people = self.data.visitors.row(self.place)
        return np.ascontiguousarray(people[:: len(people) // VISITORS_READ + 1])

    @cached_property
    def _shared(self) -> Rows:
        """Its visitors at each other place. Too few would tell where one person goes, and count as none."""
        theirs = self.data.visits.take(self._people).indices
        shared = Rows.from_pairs(np.zeros(len(theirs)), theirs, 1)
        return shared.keep(shared.values >= MIN_PEOPLE)

    @cached_property
    def _labels(self) -> list[str]:
        return self.catalogue.words[[self.place]].select(LABELS).item().to_list()

    def _km(self, poi: Ints) -> Floats:
        return distance_km(self.catalogue.xyz[poi], self.catalogue.xyz[self.place]).astype(np.float32)

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        poi = candidates.poi
        sampled = len(self._people) ** 2 / max(self.data.visitor_counts[self.place], 1)
        cosine = lookup(self._shared, candidates) / np.sqrt(
            np.maximum(self.data.visitor_counts[poi] * sampled, 1)
        )
        labels = self.catalogue.words[poi].select(LABELS).to_series()
        common = labels.list.eval(pl.element().is_in(self._labels)).list.sum().to_numpy()
        jaccard = common / np.maximum(labels.list.len().to_numpy() + len(self._labels) - common, 1)
        near = np.nan_to_num(HALF_KM / (HALF_KM + self._km(poi)))
        return (cosine + WORDS * jaccard + NEARNESS * near).astype(np.float32)

    def reasons(self, poi: Ints) -> list[list[str]]:
        shared = dict(zip(self._shared.indices.tolist(), self._shared.values.tolist(), strict=True))
        labels = self.catalogue.words[poi].select("category", LABELS.alias("labels")).iter_rows()
        lists = []
        for place, km, (category, own) in zip(poi.tolist(), self._km(poi).tolist(), labels, strict=True):
            common = [word for word in (category, *own) if word in self._labels]
            named = [word for word in common if not word.isdecimal()]
            found = [
                common and (f"also listed under {named[0]}" if named else "in the same category"),
                place in shared and f"{shared[place]:,.0f} of its visitors also go here",
                km * 1000 < WALK_M and f"{metres(km * 1000)} away",
            ]
            lists.append([reason for reason in found if isinstance(reason, str)][:MAX_REASONS])
        return lists
