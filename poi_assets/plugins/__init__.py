"""A model of your own: derive from `Plugin`, and name it in an experiment as `"package.module:Class"`."""

from poi_assets.errors import Unsupported
from poi_assets.plugins.interface import Fitted, Plugin, QueryBatch, TrainingData
from poi_assets.settings import Settings

__all__ = ["Fitted", "Plugin", "QueryBatch", "Settings", "TrainingData", "Unsupported"]
