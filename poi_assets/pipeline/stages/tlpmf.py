"""Regional popularity, and the factors of TL-PMF and PMF."""

import numpy as np

from poi_assets.data.dataset import Dataset
from poi_assets.data.popularity import PopularityScores, score_popularity
from poi_assets.models.tlpmf.factors import Factors, PmfSettings, TlPmfSettings
from poi_assets.models.tlpmf.model import Pmf, PmfFactors, TlPmf, TlPmfFactors, fit_pmf, fit_tlpmf
from poi_assets.models.topics.model import Topics
from poi_assets.pipeline.planning.stage import Notes, register, stage


def note_popularity(popularity: PopularityScores, data: Dataset) -> Notes:
    public = data.pois.select("name", "category", score=popularity.score).filter(data.well_known)
    return Notes(
        metrics={
            "pois": data.n_pois,
            "regions": len(data.region_names),
            "mean": popularity.score.mean(dtype=float),
        },
        previews={"most_popular": public.top_k(10, by="score").sort("score", descending=True)},
    )


def scores_lie_between_0_and_1(popularity: PopularityScores, data: Dataset) -> bool:
    """P̂ is within [0, 1], and 0 where nobody has been."""
    return bool(((popularity.score >= 0) & (popularity.score <= (data.visitor_counts > 0))).all())


@stage(group="tlpmf", describe=note_popularity, checks=[scores_lie_between_0_and_1])
def popularity_scores(data: Dataset) -> PopularityScores:
    """Each POI's popularity P̂ within its region."""
    return score_popularity(data)


def _note(factors: Factors) -> Notes:
    collapsed = max(factors.pois.max(), -factors.pois.min()) < 1e-6
    advice = f"Every factor shrank to 0. Lower regularization under [{factors.settings.section}]."
    return Notes(
        metrics={"users": len(factors.users) - 1, "pois": len(factors.pois), "loss": factors.loss[-1]},
        curves={"loss": factors.loss},
        warnings=[advice] if collapsed else [],
    )


def _finite(factors: Factors) -> bool:
    return all(np.isfinite(values).all() for values in (factors.users, factors.pois, factors.loss))


def note_tlpmf(factors: TlPmfFactors) -> Notes:
    return _note(factors)


def tlpmf_factors_are_finite(factors: TlPmfFactors) -> bool:
    """U, C and the loss are finite."""
    return _finite(factors)


@stage(group="tlpmf", describe=note_tlpmf, checks=[tlpmf_factors_are_finite])
def tlpmf_factors(
    settings: TlPmfSettings, data: Dataset, popularity: PopularityScores, topics: Topics | None
) -> TlPmfFactors:
    """User and POI factors U and C, fitted under the topic and location index TL."""
    return fit_tlpmf(settings, data, popularity, topics)


def note_pmf(factors: PmfFactors) -> Notes:
    return _note(factors)


def pmf_factors_are_finite(factors: PmfFactors) -> bool:
    """U, C and the loss are finite."""
    return _finite(factors)


@stage(group="tlpmf", asset="tlpmf_factors", describe=note_pmf, checks=[pmf_factors_are_finite])
def pmf_factors(settings: PmfSettings, data: Dataset) -> PmfFactors:
    """User and POI factors U and C of plain PMF."""
    return fit_pmf(settings, data)


register("tlpmf", TlPmf)
register("pmf", Pmf, baseline=True)
