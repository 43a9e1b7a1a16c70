"""Latent Dirichlet allocation by collapsed Gibbs sampling.

Eight documents are sampled side by side, one per vector lane, so drawing a topic takes no branch.
"""

from typing import NamedTuple

import numpy as np

from poi_assets.arrays import Doubles, Floats, Ints, Longs, Rows
from poi_assets.models.shares import bundles, deal
from poi_assets.models.simd import LANES, below, columns, kernel, load, padded, splat, store, uniform
from poi_assets.progress import track
from poi_assets.threads import in_threads

SHARDS = 4
"""Each samples against its own copy of the term counts, and the copies are merged after every sweep."""

LONGEST = 10_000
"""A longer document is thinned evenly to this many tokens."""

BURN_IN, SAMPLES = 10, 20
"""The sweeps of a fold-in that are discarded, and those that are averaged."""

CURVE_POINTS = 10


class Corpus(NamedTuple):
    """Bundles of documents. Bundle b takes the steps from start[b] up to start[b + 1]."""

    start: Longs
    term: Ints
    """step × lane; -1 after a document's end."""
    key: np.ndarray
    """bundle × lane: what seeds each document's random numbers."""


class Chain(NamedTuple):
    """The state of the sampler over one corpus."""

    topic: np.ndarray
    """step × lane"""
    counts: Floats
    """bundle × topic × lane: the tokens of each document in each topic."""


def fit(
    documents: Rows, terms: int, k: int, alpha: float, beta: float, sweeps: int, seed: int
) -> tuple[Floats, Doubles]:
    """φ as term × topic, padded to whole vectors, and the log-likelihood per token as sampling went on."""
    sizes = lengths(documents)
    shards = [
        _lay_out(documents, sizes, share, seed, True)
        for share in deal(bundles(sizes, np.flatnonzero(sizes)), SHARDS)
    ]
    # Row 0 belongs to no term: lanes that have ended read it.
    counts = padded(np.zeros((terms + 1, k), np.float32))
    chains = [_new_chain(corpus, counts.shape[1]) for corpus in shards]
    changes = np.zeros((len(shards), *counts.shape), np.float32)
    totals, curve = np.zeros(counts.shape[1], np.float32), []

    def sample(shard: int) -> None:
        changes[shard] = counts
        _sweep(
            shards[shard], chains[shard], changes[shard], totals.copy(), k, float(alpha), float(beta), sweep
        )

    for sweep in track(range(sweeps + 1), "LDA sweeps", sweeps + 1):
        in_threads(sample, range(len(shards)))
        _merge(changes, counts, totals)
        if (sweeps - sweep) % -(-sweeps // CURVE_POINTS) == 0:
            phi = padded((counts[1:, :k] + beta) / (totals[:k] + terms * beta))
            fits = (_log_likelihood(*pair, phi, k, float(alpha)) for pair in zip(shards, chains, strict=True))
            curve.append(sum(fits) / sizes.sum())
    return phi, np.array(curve)


def fold_in(documents: Rows, phi: Floats, prior: Floats, seed: int) -> Floats:
    """Each document's topic distribution with φ fixed, given its Dirichlet prior. Both are padded like φ.

    `prior` has one row for all, or one per document. A result depends on no other document.
    """
    sizes = lengths(documents)
    mixtures = np.empty((documents.height, phi.shape[1]), np.float32)

    def sample(share: Ints) -> None:
        _fold_in(_lay_out(documents, sizes, share, seed, False), share, phi, prior, mixtures)

    in_threads(sample, deal(bundles(sizes, np.arange(documents.height)), 1 + int(sizes.sum()) // 100_000))
    return mixtures


def _new_chain(corpus: Corpus, width: int) -> Chain:
    return Chain(
        np.zeros(corpus.term.shape, np.uint16), np.zeros((len(corpus.key), width, LANES), np.float32)
    )


@kernel
def lengths(documents: Rows) -> Longs:
    """The tokens of each document that are sampled."""
    sizes = np.zeros(len(documents.indptr) - 1, np.int64)
    for d in range(len(sizes)):
        for entry in range(documents.indptr[d], documents.indptr[d + 1]):
            sizes[d] = min(sizes[d] + int(documents.values[entry]), LONGEST)
    return sizes


@kernel
def _lay_out(documents: Rows, sizes: Longs, bundled: Ints, seed: int, numbered: bool) -> Corpus:
    """Keys come from a document's words, and from its number too where copies must not move in step."""
    start = np.zeros(len(bundled) + 1, np.int64)
    for b in range(len(bundled)):
        start[b + 1] = start[b] + sizes[bundled[b, 0]]
    term = np.full((start[-1], LANES), -1, np.int32)
    keys = np.zeros((len(bundled), LANES), np.uint32)
    for b in range(len(bundled)):
        for lane in range(LANES):
            d = bundled[b, lane]
            if d < 0:
                break
            key, whole = seed + (d << 32) * numbered, 0
            for entry in range(documents.indptr[d], documents.indptr[d + 1]):
                whole += int(documents.values[entry])
            seen = step = 0
            for entry in range(documents.indptr[d], documents.indptr[d + 1]):
                seen += int(documents.values[entry])
                key = (key ^ key >> 29 ^ documents.indices[entry] ^ seen << 32) * 0x2545F4914F6CDD1D + 1
                while step * whole < seen * sizes[d]:
                    term[start[b] + step, lane] = documents.indices[entry]
                    step += 1
            keys[b, lane] = key >> 32 & 0xFFFFFFFF
    return Corpus(start, term, keys)


@kernel
def _sweep(
    corpus: Corpus,
    chain: Chain,
    by_term: Floats,
    totals: Floats,
    k: int,
    alpha: float,
    beta: float,
    sweep: int,
) -> None:
    """Draw each token's topic anew. Sweep 0 has none to take back, and draws them uniformly."""
    width = by_term.shape[1]
    starts = np.zeros(LANES, np.int64)
    drawn, inverse = np.zeros(LANES, np.float32), np.zeros(width, np.float32)
    mass = np.zeros((width, LANES), np.float32)
    flat, smoothing = by_term.reshape(-1), splat((len(by_term) - 1) * beta)
    for b in range(len(corpus.key)):
        counts, keys = chain.counts[b], corpus.key[b]
        for step in range(corpus.start[b], corpus.start[b + 1]):
            live = 0
            for lane in range(LANES):
                starts[lane] = (corpus.term[step, lane] + 1) * width
                live += corpus.term[step, lane] >= 0
            chance = uniform(keys, sweep * LONGEST + step - corpus.start[b])
            if sweep:
                for lane in range(live):
                    topic = chain.topic[step, lane]
                    counts[topic, lane] -= np.float32(1)
                    flat[np.uint64(starts[lane] + topic)] -= np.float32(1)
                    totals[topic] -= np.float32(1)
                for first in range(0, width, LANES):
                    store(inverse, first, splat(1) / (load(totals, first) + smoothing))
                running = splat(0)
                for first in range(0, width, LANES):
                    of_term = columns(flat, starts, first)
                    for j in range(LANES):
                        at = (first + j) * LANES
                        in_document = (load(counts, at) + splat(alpha)) * splat(inverse[np.uint64(first + j)])
                        running += in_document * (of_term[j] + splat(beta))
                        store(mass, at, running)
                target, passed = chance * load(mass, (k - 1) * LANES), splat(0)
                for j in range(k - 1):
                    passed += below(load(mass, j * LANES), target)
                store(drawn, 0, passed)
            else:
                store(drawn, 0, chance * splat(k))
            for lane in range(live):
                topic = np.uint16(drawn[lane])
                chain.topic[step, lane] = topic
                counts[topic, lane] += np.float32(1)
                flat[np.uint64(starts[lane] + topic)] += np.float32(1)
                totals[topic] += np.float32(1)


@kernel
def _merge(copies: Floats, counts: Floats, totals: Floats) -> None:
    """Add what changed in each copy to the counts, and total them by topic."""
    totals[:] = 0
    for term in range(len(counts)):
        for first in range(0, len(totals), LANES):
            at = term * len(totals) + first
            before = merged = load(counts, at)
            for shard in range(len(copies)):
                merged += load(copies, shard * counts.size + at) - before
            store(counts, at, merged)
            store(totals, first, load(totals, first) + merged)


@kernel
def _log_likelihood(corpus: Corpus, chain: Chain, phi: Floats, k: int, alpha: float) -> float:
    """Σ log p(term | θ, φ) over the tokens."""
    result = 0.0
    for b in range(len(corpus.key)):
        for lane in range(LANES):
            length, previous, log = 0, -1, 0.0
            for step in range(corpus.start[b], corpus.start[b + 1]):
                term = corpus.term[step, lane]
                if term < 0:
                    break
                if term != previous:
                    mass = np.float32(0)
                    for j in range(k):
                        mass += phi[term, j] * (chain.counts[b, j, lane] + np.float32(alpha))
                    previous, log = term, np.log(mass)
                result += log
                length += 1
            result -= length * np.log(length + k * alpha)
    return result


@kernel
def _fold_in(corpus: Corpus, bundled: Ints, phi: Floats, prior: Floats, mixtures: Floats) -> None:
    width = phi.shape[1]
    starts = np.zeros(LANES, np.int64)
    drawn, live = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    topics = np.zeros((corpus.start[1], LANES), np.uint16)
    base, counts = np.zeros((width, LANES), np.float32), np.zeros((width, LANES), np.float32)
    mass, expected = np.zeros((width, LANES), np.float32), np.zeros((width, LANES), np.float32)
    for b in range(len(bundled)):
        keys = corpus.key[b]
        for j in range(width):
            for lane in range(LANES):
                base[j, lane] = prior[min(max(bundled[b, lane], 0), len(prior) - 1), j]
                counts[j, lane] = expected[j, lane] = 0
        for sweep in range(BURN_IN + SAMPLES):
            for step in range(corpus.start[b + 1] - corpus.start[b]):
                for lane in range(LANES):
                    term = corpus.term[corpus.start[b] + step, lane]
                    starts[lane], live[lane] = max(term, 0) * width, term >= 0
                    if sweep:
                        counts[topics[step, lane], lane] -= live[lane]
                running = splat(0)
                for first in range(0, width, LANES):
                    of_term = columns(phi, starts, first)
                    for j in range(LANES):
                        at = (first + j) * LANES
                        running += (load(counts, at) + load(base, at)) * of_term[j]
                        store(mass, at, running)
                # Averaging each draw's probabilities, not its outcome, leaves far less noise.
                share = load(live, 0) * splat((sweep >= BURN_IN) / SAMPLES) / running
                target, passed = running * uniform(keys, sweep * LONGEST + step), splat(0)
                before = splat(0)
                for at in range(0, width * LANES, LANES):
                    reached = load(mass, at)
                    passed += below(reached, target)
                    store(expected, at, load(expected, at) + share * (reached - before))
                    before = reached
                store(drawn, 0, passed)
                for lane in range(LANES):
                    topics[step, lane] = np.uint16(drawn[lane])
                    counts[topics[step, lane], lane] += live[lane]
        for lane in range(LANES):
            if bundled[b, lane] >= 0:
                whole = 0.0
                for j in range(width):
                    whole += expected[j, lane] + base[j, lane]
                for j in range(width):
                    mixtures[bundled[b, lane], j] = (expected[j, lane] + base[j, lane]) / whole
