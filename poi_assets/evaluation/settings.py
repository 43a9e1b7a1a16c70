"""The `[evaluation]` table of an experiment."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from poi_assets.settings import Settings

Task = Literal[
    "discover", "next", "trail", "trail_timed", "any_place", "cold_start", "rating", "relative_rank"
]


class EvaluationSettings(Settings):
    """What every model is asked, and by whom."""

    section: ClassVar[str] = "evaluation"

    tasks: tuple[Task, ...] = Field(("discover", "next", "trail"), min_length=1)
    k: tuple[Annotated[int, Field(ge=1, le=1000)], ...] = Field((), max_length=20)
    """Further cutoffs for the metrics of ranked lists, which the leaderboard then shows."""
    min_checkins: int = Field(6, ge=1, le=10**9)
    """Users with fewer are trained on, but not scored."""
    max_queries: int = Field(30_000, ge=1, le=10**9)
    """Past this, a task is scored on one sample of its queries."""
    sample_seed: int = Field(0, ge=0, lt=2**32)
    """Not named `seed`, because every model and every repeat must meet the same sample."""
    negatives: int = Field(500, ge=1, le=10_000)
    """The random POIs that each probe of `relative_rank` is ranked among."""
    probe_share: float = Field(0.1, gt=0, le=1)
    """The highest-rated share of the held-out pairs that `relative_rank` probes."""
