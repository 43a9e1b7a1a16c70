"""LDA beside tomotopy: the same documents, priors and sweeps, and the same held-out perplexity."""

import time
import warnings
from functools import partial

import numpy as np
import tomotopy

from benchmarks.harness import real, report, synthetic
from poi_assets.data.dataset import Dataset
from poi_assets.data.documents import describe_pois, describe_users
from poi_assets.environment import threads
from poi_assets.kernels import Rows
from poi_assets.kernels.vectors import padded
from poi_assets.models.topics import lda
from poi_assets.models.topics.model import TopicSettings


def hold_out(documents: Rows) -> tuple[Rows, Rows]:
    """Nine tenths of the tokens, and those of the rest whose term is among them."""
    held = np.random.default_rng(0).binomial(documents.values.astype(int), 0.1).astype(np.float32)
    kept = documents.values - held
    known = np.bincount(documents.indices, kept)[documents.indices] > 0
    return documents._replace(values=kept).keep(kept > 0), documents._replace(values=held).keep(
        known & (held > 0)
    )


def perplexity(phi: np.ndarray, settings: TopicSettings, train: Rows, held: Rows) -> float:
    """Of the held-out tokens, with θ folded in from the training tokens."""
    theta = lda.fold_in(train, phi, settings.prior, seed=1)
    chances = np.einsum("ij,ij->i", theta[held.owners], phi[held.indices])
    return float(np.exp(-np.average(np.log(chances), weights=held.values)))


def peer(train: Rows, terms: int, settings: TopicSettings) -> tuple[float, np.ndarray]:
    model = tomotopy.LDAModel(k=settings.k, alpha=settings.concentration, eta=settings.beta, seed=0)
    model.optim_interval = 0  # keeps α as given
    for words in np.split(np.repeat(train.indices, train.values.astype(int)), np.cumsum(lda.lengths(train))):
        model.add_doc(words.astype(str).tolist())
    with warnings.catch_warnings(action="ignore"):  # that its result depends on the number of threads
        model.train(0, workers=threads())
        start = time.perf_counter()
        model.train(settings.sweeps, workers=threads())
        seconds = time.perf_counter() - start
    phi = np.zeros((terms, settings.k))
    phi[list(map(int, model.used_vocabs))] = np.transpose(
        [model.get_topic_word_dist(t) for t in range(settings.k)]
    )
    return seconds, padded(phi)


def ours(train: Rows, terms: int, settings: TopicSettings) -> tuple[float, np.ndarray]:
    fit = partial(lda.fit, train, terms, settings.k, settings.concentration, settings.beta, seed=0)
    fit(sweeps=1)
    start = time.perf_counter()
    phi, _ = fit(sweeps=settings.sweeps)
    return time.perf_counter() - start, phi


def described_sets() -> dict[str, Dataset]:
    """The real sets with tags or categories that are at hand, and a synthetic one."""
    sets = {name: data for name in ("foursquare_nyc_ubicomp2013", "capri_yelp") if (data := real(name))}
    return sets | {"synthetic": synthetic(2_000, 20_000, 120_000)}


def main() -> None:
    for name, data in described_sets().items():
        pois = describe_pois(data)
        terms, documents = pois.vocabulary.height, describe_users(data, pois).counts
        # tomotopy would sample all of a document that ours thins.
        train, held = hold_out(
            documents.take(np.flatnonzero(lda.lengths(documents) < lda.LONGEST).astype(np.int32))
        )
        for k in (30, 50):
            settings = TopicSettings(k=k, alpha="paper")
            (seconds, phi), (peer_seconds, peer_phi) = (
                min((side(train, terms, settings) for _ in range(2)), key=lambda run: run[0])
                for side in (ours, peer)
            )
            own, theirs = (perplexity(found, settings, train, held) for found in (phi, peer_phi))
            rate = train.values.sum() * settings.sweeps / seconds / 1e6
            label = f"LDA, {name}, K {k}, {rate:.0f} M tokens/s, perplexity {own:.1f} against {theirs:.1f}"
            report(
                label, seconds, "tomotopy", peer_seconds, 3.5 if "ubicomp" in name else 4
            )  # that set is the smallest
            assert own <= 1.01 * theirs


if __name__ == "__main__":
    main()
