"""What `dagster dev` and `poi ui` load."""

from poi_assets.assets.definitions import build_definitions
from poi_assets.store.home import Home

defs = build_definitions(Home.locate())
