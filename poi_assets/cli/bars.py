"""The progress bars, for `poi export`."""

from poi_assets.console.bars import bars

__all__ = ["bars"]
