"""The general baselines: counts, a Markov chain, nearest neighbours and two factorisations."""

import numpy as np

from poi_assets.data.dataset import Dataset
from poi_assets.models.baselines.als import Als, AlsFactors, AlsSettings, fit_als
from poi_assets.models.baselines.bpr import Bpr, BprFactors, BprSettings, fit_bpr
from poi_assets.models.baselines.counting import History, Popularity, Visitors
from poi_assets.models.baselines.itemknn import ItemKnn, ItemKnnSettings, Neighbours, fit_itemknn
from poi_assets.models.baselines.markov import Markov, Transitions, fit_markov
from poi_assets.pipeline.planning.stage import Notes, register, stage


def describe_visitors(visitors: Visitors) -> Notes:
    return Notes(
        {
            "visited_pois": int(np.count_nonzero(visitors.people)),
            "most_visitors": float(visitors.people.max()),
        }
    )


@stage(group="baselines", asset="baseline_models", describe=describe_visitors)
def visitors(data: Dataset) -> Visitors:
    """Distinct visitors per place, for `popularity` and `history`."""
    return Visitors(data.visitor_counts)


def describe_transitions(transitions: Transitions) -> Notes:
    return Notes({"transitions": len(transitions.onward.indices)})


@stage(group="baselines", asset="baseline_models", describe=describe_transitions)
def markov(data: Dataset) -> Transitions:
    """How many people went straight from each place to each other."""
    return fit_markov(data)


def describe_als(factors: AlsFactors) -> Notes:
    return Notes({"users": len(factors.users), "pois": len(factors.pois)})


def factors_are_finite(factors: AlsFactors) -> bool:
    """No ALS factor is infinite or NaN."""
    return bool(np.isfinite(factors.users).all() and np.isfinite(factors.pois).all())


@stage(group="baselines", asset="baseline_models", describe=describe_als, checks=[factors_are_finite])
def als(settings: AlsSettings, data: Dataset) -> AlsFactors:
    """Implicit-feedback ALS factors."""
    return fit_als(data, settings)


def bpr_factors_are_finite(factors: BprFactors) -> bool:
    """No BPR factor is infinite or NaN."""
    return bool(np.isfinite(factors.users).all() and np.isfinite(factors.pois).all())


@stage(group="baselines", asset="baseline_models", checks=[bpr_factors_are_finite])
def bpr(settings: BprSettings, data: Dataset) -> BprFactors:
    """Factors from Bayesian personalised ranking."""
    return fit_bpr(data, settings)


@stage(group="baselines", asset="baseline_models")
def itemknn(settings: ItemKnnSettings, data: Dataset) -> Neighbours:
    """Each place's nearest neighbours, by their visitors."""
    return fit_itemknn(data, settings)


register("popularity", Popularity, baseline=True)
register("history", History, baseline=True)
register("markov", Markov, baseline=True)
register("als", Als, baseline=True)
register("bpr", Bpr, baseline=True)
register("itemknn", ItemKnn, baseline=True)
