"""What all models share: the interface to ranking, and the kernels that most of them score with."""

from poi_assets.models.base.model import Candidates, Exclusions, Model, Pooling, Timeless
from poi_assets.models.base.queries import Queries

__all__ = ["Candidates", "Exclusions", "Model", "Pooling", "Queries", "Timeless"]
