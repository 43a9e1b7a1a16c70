"""Every blocking check passes on a real output, and fails on one that breaks its rule."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from poi_assets.kernels import Rows
from poi_assets.pipeline.planning.graph import Output, Resolver, Trial
from poi_assets.pipeline.planning.plan import targets_of
from poi_assets.pipeline.planning.stage import catalog, parameters
from poi_assets.pipeline.running.build import call
from poi_assets.store.home import Home
from tests.pipeline_tools import built, copy_home


def not_finite(field):
    return lambda output: replace(output, **{field: getattr(output, field) * np.nan})


def counting(name, value):
    return lambda health: replace(health, counts=health.counts | {name: value})


def leaking_a_checkin(split):
    """The counts still add up."""
    return replace(split, seen=pl.concat([split.seen[1:], split.test.checkins.select("seq")[:1]]))


def leaking_a_pair(split):
    seen = split.test.checkins[:1].with_columns(user=pl.lit(0, pl.Int32), poi=split.data.visits.indices[0])
    return replace(split, rule="random", test=replace(split.test, checkins=seen))


def with_an_unused_term(documents):
    return replace(documents, vocabulary=pl.concat([documents.vocabulary, pl.DataFrame({"term": ["zzz"]})]))


def without_a_result(evaluation):
    return replace(evaluation, users=evaluation.users[1:])


def with_a_wild_leaf(ranker):
    trees = ranker.discovery.trees
    return replace(
        ranker, discovery=replace(ranker.discovery, trees=trees._replace(leaves=trees.leaves + np.inf))
    )


BREAKS = {
    "has_checkins": counting("checkins", 0),
    "checkins_are_sound": counting("unsound_checkins", 1),
    "no_checkin_is_in_two_parts": leaking_a_checkin,
    "unseen_pairs_are_unseen": leaking_a_pair,
    "terms_come_from_visited_pois": with_an_unused_term,
    "each_visited_poi_counts_once": lambda users: replace(
        users, counts=Rows.plus(users.counts, users.counts)
    ),
    "distributions_sum_to_1": lambda topics: replace(topics, term_topics=topics.term_topics * 2),
    "scores_lie_between_0_and_1": lambda popularity: replace(popularity, score=popularity.score + 0.5),
    "factors_are_finite": not_finite("pois"),
    "bpr_factors_are_finite": not_finite("users"),
    "tlpmf_factors_are_finite": not_finite("pois"),
    "pmf_factors_are_finite": not_finite("users"),
    "ranks_converged": lambda ranks: replace(ranks, errors=[1e-3]),
    "place_ranks_sum_to_1": lambda ranks: replace(ranks, rank=ranks.rank / 2),
    "signals_are_finite": not_finite("spectrum"),
    "weights_are_finite": with_a_wild_leaf,
    "metrics_are_finite": without_a_result,
    "no_list_repeats_a_place": lambda output: replace(
        output, lists=pl.concat([output.lists, output.lists[:1]])
    ),
}
CHECKS = {check.__name__: (stage, check) for stage in catalog().stages.values() for check in stage.checks}


@pytest.fixture(scope="module")
def dataset(trained, tmp_path_factory):
    return copy_home(trained, Home(tmp_path_factory.mktemp("checks") / "home"))


@pytest.mark.parametrize("name", CHECKS)
def test_a_check_can_fail(dataset, name):
    stage, check = CHECKS[name]
    resolver = Resolver(Trial("popularity", "standard", ()), "train")
    if stage.name == "recommendations":
        known = {stage.output: built(dataset, Output(targets_of(dataset).recommendations))}
    else:
        known = {hint: built(dataset, resolver.argument(hint)) for hint in parameters(check).values()}
    assert call(check, known)
    assert not call(check, known | {stage.output: BREAKS[name](known[stage.output])})
