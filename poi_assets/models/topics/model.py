"""The aggregated topic model: user interests θ, topic terms φ and POI topics π."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
import polars as pl
from pydantic import Field

from poi_assets.data.dataset import Dataset
from poi_assets.data.documents import PoiDocuments, UserDocuments
from poi_assets.errors import Unsupported
from poi_assets.kernels import Bools, Doubles, Floats, Ints, Longs, Rows
from poi_assets.kernels.vectors import padded
from poi_assets.models.base import Candidates, Queries
from poi_assets.models.topics import lda
from poi_assets.models.topics.interest import Mixtures, matches
from poi_assets.settings import Settings

TOP_TERMS = 20


class TopicSettings(Settings):
    section: ClassVar[str] = "topics"
    search: ClassVar = {"k": [10, 20, 30, 50], "alpha": (0.01, 2.0)}

    k: int = Field(30, ge=2, le=1000)
    alpha: Annotated[float, Field(ge=1e-3, le=1000)] | Literal["paper"] = 0.5
    """The prior on a document's topics. The paper's is 50/K."""
    beta: float = Field(0.1, ge=1e-3, le=1000)
    """The prior on a topic's terms."""
    sweeps: int = Field(200, ge=1, le=100_000)
    max_tokens: int = Field(4_000_000, ge=lda.LONGEST, le=16_000_000)
    """Past this many, φ is learned from a sample of the users. float32 counts exactly up to 16.7 million."""
    seed: int = Field(0, ge=0, lt=2**32)

    @property
    def concentration(self) -> float:
        """α as a number."""
        return 50 / self.k if self.alpha == "paper" else self.alpha

    @property
    def prior(self) -> Floats:
        return padded(np.full((1, self.k), self.concentration))

    def tag(self) -> str:
        return f"k{self.k}"


@dataclass(frozen=True)
class Topics:
    settings: TopicSettings
    documents: PoiDocuments
    term_topics: Floats
    """φ transposed, padded to whole vectors."""
    users: Mixtures
    """θ. The last row, which user -1 takes, is the prior."""
    tokens: Longs
    """The tokens behind each row of θ."""
    places: Mixtures
    """π, one row per distinct document."""
    log_likelihood: Doubles
    """Per token, at even steps of the sampling."""
    terms: pl.LazyFrame
    """topic, term, weight: all of φ, each topic's heaviest terms first."""

    @property
    def theta(self) -> Floats:
        """user × topic"""
        return self.users.weights[:-1, : self.settings.k]

    @property
    def phi(self) -> Floats:
        """topic × term"""
        return self.term_topics[:, : self.settings.k].T

    def top_terms(self, public: Bools) -> list[str]:
        """Each topic's heaviest terms, joined by spaces. Only terms of the marked places are among them."""
        shown = np.flatnonzero(self.documents.pois_per_term(public))
        ranked = shown[np.argsort(-self.phi[:, shown], axis=1, kind="stable")[:, :TOP_TERMS]]
        return [" ".join(self.documents.vocabulary["term"].gather(row)) for row in ranked]

    def pi(self, pois: Ints) -> Floats:
        """POI × topic"""
        return self.places.weights[self.documents.document[pois], : self.settings.k]

    def has_text(self, pois: Ints) -> np.ndarray:
        """Whether π says anything of each POI, or is just the prior."""
        document, indptr = self.documents.document[pois], self.documents.counts.indptr
        return indptr[document + 1] > indptr[document]

    def interests(self, queries: Queries) -> Mixtures:
        """θ per query. Session visits to new places are folded in on top of the user's fitted topics."""
        known = self.users.take(queries.user)
        if queries.session is None:
            return known
        visits = queries.visits.in_columns(queries.data.shares_visits)
        new = visits.keep(~queries.data.visits.take(queries.user).holds(visits.owners, visits.indices))
        texts = self.documents.counts.take(self.documents.document[new.indices])
        added = Rows.from_pairs(new.owners[texts.owners], texts.indices, len(queries), texts.values)
        mass = self.tokens[queries.user] + self.settings.k * self.settings.concentration
        prior = known.weights * mass[:, None].astype(np.float32)
        return Mixtures.of(lda.fold_in(added, self.term_topics, prior, self.settings.seed))

    def match(self, interests: Mixtures, candidates: Candidates) -> Floats:
        """S for each candidate, given a row of `interests` per query. Candidates may come in any order."""
        return matches(interests, self.places, self.documents.document, candidates)


def fit_topics(settings: TopicSettings, pois: PoiDocuments, users: UserDocuments) -> Topics:
    terms = pois.vocabulary["term"]
    if not len(users.counts.indices):
        raise Unsupported("no public POI that was visited has a category, tags or text to learn topics from")
    documents = users.counts._replace(indptr=np.append(users.counts.indptr, users.counts.indptr[-1]))
    tokens = lda.lengths(documents)
    order = np.random.default_rng(settings.seed).permutation(documents.height).astype(np.int32)
    sample = documents.take(np.sort(order[np.cumsum(tokens[order]) <= settings.max_tokens]))
    k, seed = settings.k, settings.seed
    phi, curve = lda.fit(sample, len(terms), k, settings.concentration, settings.beta, settings.sweeps, seed)
    theta, pi = (
        Mixtures.of(lda.fold_in(rows, phi, settings.prior, seed)) for rows in (documents, pois.counts)
    )
    ranked = np.argsort(-phi[:, :k].T, axis=1, kind="stable")
    topic = np.repeat(np.arange(k, dtype=np.int32), len(terms))
    table = pl.LazyFrame(
        {"topic": topic, "term": terms.gather(ranked.ravel()), "weight": phi[ranked.ravel(), topic]}
    )
    return Topics(settings, pois, phi, theta, tokens, pi, curve, table)


def regional_topics(data: Dataset, topics: Topics, regions: Ints) -> tuple[Floats, Doubles]:
    """The topics of these regions, each taken as one document of all its POIs, and their Pearson's r.

    A region without text has no correlation: NaN.
    """
    members = Rows(data.region_start, np.arange(data.n_pois, dtype=np.int32), data.visitor_counts)
    documents = topics.documents.gathered(members.take(np.asarray(regions, np.int32)))
    settings = topics.settings
    mixtures = lda.fold_in(documents, topics.term_topics, settings.prior, settings.seed)[:, : settings.k]
    with np.errstate(invalid="ignore", divide="ignore"):
        return mixtures, np.atleast_2d(np.corrcoef(np.where(documents.sizes[:, None], mixtures, np.nan)))
