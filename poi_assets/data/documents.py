"""Bags of words: a POI's from its tags, categories and text, a user's from the POIs they visited."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from duckdb import DuckDBPyConnection

from poi_assets.data.dataset import Dataset
from poi_assets.kernels import Bools, Ints, Longs, Rows, pointers
from poi_assets.store.sql import connect, statement

KEYWORDS = 30
"""The most words that a place's tips, reviews and description add to its document."""
MIN_WRITERS = 3
"""A word that fewer people wrote could be traced to one of them, and is never kept."""
CONTRACTIONS = ("ive", "id", "dont", "didnt", "doesnt", "isnt", "wasnt", "wont", "youre", "youll", "theyre")
STOP_WORDS = """
    a about all also am an and any are as at be been but by can did do does for from had has have he her here
    him his how i if im in into is it its just me my no nor not of on or our she so some than that the their
    them then there these they this those to too very was we were what when where which who why will with you
    your
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class PoiDocuments:
    vocabulary: pl.DataFrame
    """term: those of the POIs with a shared visit or save, in order."""
    counts: Rows
    """document × term. POIs with the same words share one document."""
    document: Ints
    """Each POI's document."""
    well_known: Bools
    """The POIs whose words a log or a report may show."""

    def pois_per_term(self, places: Bools) -> Longs:
        """How many of the marked POIs have each term."""
        copies = np.bincount(self.document[places], minlength=self.counts.height)
        terms = self.counts.indices
        return np.bincount(terms, copies[self.counts.owners], self.vocabulary.height).astype(np.int64)

    def gathered(self, pois: Rows) -> Rows:
        """For each row, one copy of the document of each of its POIs."""
        chosen = Rows(pois.indptr, self.document[pois.indices], np.ones(len(pois.indices), np.float32))
        product = chosen.to_scipy(self.counts.height) @ self.counts.to_scipy(self.vocabulary.height)
        product.sort_indices()
        return Rows(
            product.indptr.astype(np.int64), product.indices.astype(np.int32, copy=False), product.data
        )


@dataclass(frozen=True)
class UserDocuments:
    counts: Rows
    """user × term"""


def keywords(database: DuckDBPyConnection) -> pl.DataFrame:
    """place, keywords: from the text that a split's visible part holds."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    database.execute(statement("documents/macros"))
    stop_words = sorted({*STOP_WORDS, *ENGLISH_STOP_WORDS, *CONTRACTIONS})
    options = {"stop_words": stop_words, "min_writers": MIN_WRITERS, "most": KEYWORDS}
    return database.sql(statement("documents/keywords"), params=options).pl()


def describe_pois(data: Dataset) -> PoiDocuments:
    pois = data.pois.select(
        pl.col("category", "category_path").cast(pl.String).str.normalize("NFKC"),
        pl.concat_list("tags", "keywords").list.eval(pl.element().str.normalize("NFKC")),
        poi=np.arange(data.n_pois, dtype=np.int32),
        visited=data.interested > 0,
    )
    with connect() as db:
        db.execute(statement("documents/macros"))
        db.register("pois", pois)
        terms = db.sql(statement("documents/poi_terms"), params={"stop_words": STOP_WORDS}).pl()
    mentions = terms["pois"].explode().drop_nulls().to_numpy()
    by_term = Rows(pointers(terms["pois"].list.len()), mentions, np.ones(len(mentions), np.float32))
    by_poi = by_term.to_scipy(data.n_pois).tocsc()
    by_poi.sum_duplicates()
    counts = Rows(by_poi.indptr.astype(np.int64), by_poi.indices.astype(np.int32, copy=False), by_poi.data)
    first, document = _distinct(counts, terms.height)
    return PoiDocuments(terms.select("term"), counts.take(first), document, data.well_known)


def _distinct(rows: Rows, width: int) -> tuple[Ints, Ints]:
    """The first of each set of equal rows, in order, and each row's set. A 64-bit hash tells rows apart."""
    codes = np.random.default_rng(0).integers(0, 2**64, width, np.uint64)
    hashes = rows._replace(values=rows.values.astype(np.uint64)).to_scipy(width) @ codes
    _, first, kind = np.unique(hashes, return_index=True, return_inverse=True)
    ordered = np.sort(first)  # near POIs keep near documents
    return ordered.astype(np.int32), np.searchsorted(ordered, first).astype(np.int32)[kind]


def describe_users(data: Dataset, pois: PoiDocuments) -> UserDocuments:
    return UserDocuments(pois.gathered(data.shared_taste))
