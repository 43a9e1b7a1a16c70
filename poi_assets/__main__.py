"""`python -m poi_assets` is the `poi` command."""

from poi_assets.cli import main

main()
