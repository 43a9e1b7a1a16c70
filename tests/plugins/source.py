"""A small plug-in for tests to vary."""

SOURCE = """\
import numpy as np
import polars as pl
from poi_assets.plugins import Plugin, Settings, Unsupported

class Mine(Plugin):
    class Settings(Settings):
        search = {{"own": (0.01, 1000)}}
        own: float = 0.0

    def fit(self, data):
        counts = data.interactions.sign().sum(axis=0)
        {fit}

    def score(self, fitted, queries, pois):
        scores = fitted["counts"][pois] + self.settings.own * queries.interactions[:, pois].toarray()
        {score}
"""


def write_plugin(folder, module="mine", fit='return {"counts": counts}', score="return scores"):
    """Writes the class `Mine` into a folder, with other last lines for its methods if they are given."""
    (folder / f"{module}.py").write_text(SOURCE.format(fit=fit, score=score))
    return f"{module}:Mine"
