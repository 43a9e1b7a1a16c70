"""Latent Dirichlet allocation by collapsed Gibbs sampling.

Eight documents are sampled side by side, one per vector lane, so drawing a topic takes no branch.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from poi_assets.environment import threads
from poi_assets.kernels import Doubles, Floats, Ints, Longs, Rows, kernel
from poi_assets.kernels.chunks import lane_groups, split_evenly
from poi_assets.kernels.compiling import expanded
from poi_assets.kernels.vectors import (
    LANES,
    Vector,
    columns,
    count_below,
    load,
    log2,
    non_negative,
    padded,
    padded_zeros,
    rounded,
    splat,
    store,
    total,
    uniform,
)
from poi_assets.progress import track
from poi_assets.threads import in_threads

SHARDS = 8
"""Each samples against its own copy of the term counts, and the copies are merged after every sweep.

A corpus with few tokens per count gets fewer shards, since merging would take longer than sampling.
"""

LONGEST = 10_000
"""A longer document is thinned evenly to this many tokens."""

BURN_IN, SAMPLES = 10, 20
"""The sweeps of a fold-in that are discarded, and those that are averaged."""

REFRESH = 32
"""The steps for which a topic's total, which one token hardly moves, is taken as constant."""


class Corpus(NamedTuple):
    """Documents in groups of one per lane. Group b takes the steps from start[b] up to start[b + 1]."""

    start: Longs
    term: Ints
    """step × lane; -1 after a document's end."""
    key: np.ndarray
    """group × lane: what seeds each document's random numbers."""


class Chain(NamedTuple):
    """The state of the sampler over one corpus."""

    topic: np.ndarray
    """step × lane"""
    counts: Floats
    """group × topic × lane: the tokens of each document in each topic."""


def fit(
    documents: Rows, terms: int, k: int, alpha: float, beta: float, sweeps: int, seed: int
) -> tuple[Floats, Doubles]:
    """φ as term × topic, padded to whole vectors, and each sweep's mean log p(token | all the others)."""
    sizes = lengths(documents)
    n_shards = min(2 ** max(int(sizes.sum() // (terms * k)).bit_length(), 1), SHARDS)
    shards = [
        _lay_out(documents, sizes, share, seed, True)
        for share in split_evenly(lane_groups(sizes, np.flatnonzero(sizes)), n_shards)
    ]
    prior = padded(np.full((1, k), alpha))[0]
    chains = [_new_chain(corpus, len(prior)) for corpus in shards]
    counts, totals = np.zeros((terms, len(prior)), np.float32), np.zeros_like(prior)
    copies = np.full((len(shards), *counts.shape), beta, np.float32)
    curve = np.zeros(sweeps + 1)

    def sample(shard: int) -> float:
        return _sweep(shards[shard], chains[shard], copies[shard], totals.copy(), prior, float(beta), sweep)

    with ThreadPoolExecutor(threads()) as pool:  # one for all sweeps, which may take a millisecond each
        for sweep in track(range(sweeps + 1), "LDA sweeps", sweeps + 1):
            curve[sweep] = sum(pool.map(sample, range(len(shards))))
            _merge(copies, counts, totals, float(beta))
    sizes = sizes[sizes > 0]
    curve = (curve[1:] * np.log(2) - np.sum(sizes * np.log(sizes - 1 + k * alpha))) / sizes.sum()
    return padded((counts[:, :k] + beta) / (totals[:k] + terms * beta)), curve


def fold_in(documents: Rows, phi: Floats, prior: Floats, seed: int) -> Floats:
    """Each document's topic distribution with φ fixed, given its Dirichlet prior. Both are padded like φ.

    `prior` has one row for all, or one per document. A result depends on no other document.
    """
    sizes = lengths(documents)
    mixtures = padded_zeros(documents.height, phi.shape[1])

    def sample(share: Ints) -> None:
        _fold_in(_lay_out(documents, sizes, share, seed, False), share, phi, prior, mixtures)

    chunks = split_evenly(lane_groups(sizes, np.arange(documents.height)), 1 + int(sizes.sum()) // 100_000)
    in_threads(sample, chunks, "fold-in")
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
def _lay_out(documents: Rows, sizes: Longs, groups: Ints, seed: int, numbered: bool) -> Corpus:
    """Keys come from a document's words, and from its number too where copies must not move in step."""
    start = np.zeros(len(groups) + 1, np.int64)
    for b in range(len(groups)):
        start[b + 1] = start[b] + sizes[groups[b, 0]]
    term = np.full((start[-1], LANES), -1, np.int32)
    keys = np.zeros((len(groups), LANES), np.uint32)
    for b in range(len(groups)):
        for lane in range(LANES):
            d = groups[b, lane]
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


@expanded  # inlined by LLVM instead, sampling takes a fifth longer
def _draw(
    by_term: Floats, starts: Longs, weights: Floats, chance: Vector, mass: Floats, drawn: Floats
) -> Vector:
    """Draw a topic per lane, in proportion to by_term[start + topic]·weights[topic].

    `mass` gets the running sums of those products, and the last is returned.
    """
    whole = passed = splat(0)
    for first in range(0, len(mass), LANES):
        of_term, running = columns(by_term, starts, first), splat(0)
        for j in range(LANES):
            running += load(weights, (first + j) * LANES) * of_term[j]
            store(mass, (first + j) * LANES, whole + running)
        whole += running  # one sum per eight topics, so that they need not wait for each other
    for first in range(0, len(mass), LANES):
        passed += count_below(mass, first * LANES, chance * whole)
    store(drawn, 0, passed)
    return whole


@kernel
def _sweep(
    corpus: Corpus, chain: Chain, by_term: Floats, totals: Floats, alpha: Floats, beta: float, sweep: int
) -> float:
    """Draw each token's topic anew, and give Σ log₂ of their total masses. Sweep 0 draws uniformly.

    `by_term` holds the counts plus β. `weights` is (a document's count + α)/(the topic's total + Vβ).
    """
    width, k = len(alpha), (alpha > 0).sum()
    starts, drawn, inverse = (
        np.zeros(LANES, np.int64),
        np.zeros(LANES, np.float32),
        np.zeros(width, np.float32),
    )
    weights, mass = np.zeros((width, LANES), np.float32), np.zeros((width, LANES), np.float32)
    flat, flat_weights = by_term.reshape(-1), weights.reshape(-1)
    smoothing, likelihood = np.float32(len(by_term) * beta), 0.0
    for b in range(len(corpus.key)):
        counts, keys, logs = chain.counts[b], corpus.key[b], splat(0)
        terms, topics = corpus.term.reshape(-1), chain.topic.reshape(-1)
        for low in range(corpus.start[b], corpus.start[b + 1], REFRESH):
            for j in range(k):
                inverse[j] = np.float32(1) / (totals[j] + smoothing)
                store(weights, j * LANES, (load(counts, j * LANES) + splat(alpha[j])) * splat(inverse[j]))
            for step in range(low, min(low + REFRESH, corpus.start[b + 1])):
                tokens, assigned = terms[step * LANES :], topics[step * LANES :]
                chance = uniform(keys, sweep * LONGEST + step - corpus.start[b])
                for lane in range(LANES):
                    starts[lane] = max(tokens[lane], 0) * width
                    if sweep and tokens[lane] >= 0:
                        flat_weights[np.uint64(assigned[lane] * LANES + lane)] -= inverse[assigned[lane]]
                        flat[np.uint64(starts[lane] + assigned[lane])] -= np.float32(1)
                if sweep:
                    logs += non_negative(tokens, 0) * log2(_draw(flat, starts, weights, chance, mass, drawn))
                else:
                    store(drawn, 0, chance * splat(k))
                for lane in range(LANES):
                    if tokens[lane] >= 0:
                        topic = assigned[lane] = np.uint16(drawn[lane])
                        flat_weights[np.uint64(topic * LANES + lane)] += inverse[topic]
                        flat[np.uint64(starts[lane] + topic)] += np.float32(1)
            for j in range(k):
                reached = rounded(load(weights, j * LANES) / splat(inverse[j]) - splat(alpha[j]))
                totals[j] += total(reached - load(counts, j * LANES))
                store(counts, j * LANES, reached)
        likelihood += total(logs)
    return likelihood


@kernel
def _merge(copies: Floats, counts: Floats, totals: Floats, beta: float) -> None:
    """Add what changed in each copy to the counts and to the other copies, and total them by topic."""
    totals[:] = 0
    for term in range(len(counts)):
        for first in range(0, len(totals), LANES):
            at = term * len(totals) + first
            merged = load(counts, at)
            before = merged + splat(beta)
            for shard in range(len(copies)):
                merged += rounded(load(copies, shard * counts.size + at) - before)
            for shard in range(len(copies)):
                store(copies, shard * counts.size + at, merged + splat(beta))
            store(counts, at, merged)
            store(totals, first, load(totals, first) + merged)


@kernel
def _fold_in(corpus: Corpus, groups: Ints, phi: Floats, priors: Floats, mixtures: Floats) -> None:
    width = phi.shape[1]
    starts, drawn = np.zeros(LANES, np.int64), np.zeros(LANES, np.float32)
    topics = np.zeros((corpus.start[1], LANES), np.uint16)
    prior, weights = np.zeros((width, LANES), np.float32), np.zeros((width, LANES), np.float32)
    mass, expected = np.zeros((width, LANES), np.float32), np.zeros((width, LANES), np.float32)
    for b in range(len(groups)):
        keys, terms = corpus.key[b], corpus.term[corpus.start[b] :]
        for j in range(width):
            for lane in range(LANES):
                prior[j, lane] = weights[j, lane] = priors[min(max(groups[b, lane], 0), len(priors) - 1), j]
                expected[j, lane] = 0
        for sweep in range(BURN_IN + SAMPLES):
            for step in range(corpus.start[b + 1] - corpus.start[b]):
                for lane in range(LANES):
                    starts[lane] = max(terms[step, lane], 0) * width
                    if sweep and terms[step, lane] >= 0:
                        weights[topics[step, lane], lane] -= np.float32(1)
                whole = _draw(phi, starts, weights, uniform(keys, sweep * LONGEST + step), mass, drawn)
                for lane in range(LANES):
                    if terms[step, lane] >= 0:
                        topic = topics[step, lane] = np.uint16(drawn[lane])
                        weights[topic, lane] += np.float32(1)
                # Averaging each draw's probabilities, not its outcome, leaves far less noise.
                share, before = non_negative(terms, step * LANES) / (whole * splat(SAMPLES)), splat(0)
                for at in range(0, mass.size if sweep >= BURN_IN else 0, LANES):
                    reached = load(mass, at)
                    store(expected, at, load(expected, at) + share * (reached - before))
                    before = reached
        for lane in range(LANES):
            if groups[b, lane] >= 0:
                size = 0.0
                for j in range(width):
                    size += expected[j, lane] + prior[j, lane]
                for j in range(width):
                    mixtures[groups[b, lane], j] = (expected[j, lane] + prior[j, lane]) / size
