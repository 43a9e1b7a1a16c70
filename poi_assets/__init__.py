"""Point-of-interest recommendations from location check-ins."""

import os
from typing import TYPE_CHECKING, Any

from poi_assets.environment import prepare

if TYPE_CHECKING:
    from poi_assets.serving.recommender import Recommender

__all__ = ["Recommender"]

prepare(os.environ)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `poi --help` loads no numerical library.
    if name == "Recommender":
        from poi_assets.serving.recommender import Recommender

        return Recommender
    raise AttributeError(name)
