"""Point-of-interest recommendations from location check-ins."""

import os
import pkgutil
from typing import TYPE_CHECKING, Any

from poi_assets.environment import prepare
from poi_assets.errors import NotFound, PluginFailed, UserError

if TYPE_CHECKING:
    from poi_assets.api.adding import add, open
    from poi_assets.api.dataset import Dataset
    from poi_assets.api.report import Report
    from poi_assets.serving.recommender import Recommender

__all__ = ["Dataset", "NotFound", "PluginFailed", "Recommender", "Report", "UserError", "add", "open"]

_MODULES = {
    "add": "api.adding",
    "open": "api.adding",
    "Dataset": "api.dataset",
    "Report": "api.report",
    "Recommender": "serving.recommender",
}

prepare(os.environ)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # a type checker would take every misspelt name for one of these

    def __getattr__(name: str) -> Any:
        # Imported on first use, so that `poi --help` loads no numerical library.
        if name not in _MODULES:
            raise AttributeError(f"module 'poi_assets' has no attribute {name!r}")
        return pkgutil.resolve_name(f"poi_assets.{_MODULES[name]}:{name}")
