"""The users' own models."""

from poi_assets.data.dataset import Dataset
from poi_assets.pipeline.planning.stage import stage
from poi_assets.plugins.adapter import PluginFit, fit_plugin
from poi_assets.plugins.settings import PluginSettings


@stage(group="plugins", asset="plugin_models")
def plugin(settings: PluginSettings, data: Dataset) -> PluginFit:
    """What the `fit` of a class named in an experiment file returned."""
    return fit_plugin(data, settings)
