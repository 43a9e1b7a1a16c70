"""`poi status`."""

from poi_assets.cli.run import Name
from poi_assets.store.home import Home


def status(name: Name) -> None:
    """Show what a dataset holds and serves, what is stale, and what went wrong."""
    from poi_assets.api import status

    print(status.status(Home.locate(), name))


COMMANDS = [status]
