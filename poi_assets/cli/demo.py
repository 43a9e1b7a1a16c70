"""The whole pipeline on a synthetic city."""

import tempfile
from pathlib import Path

from poi_assets.cli.output import say
from poi_assets.cli.results import leaderboard
from poi_assets.cli.serve import recommend
from poi_assets.errors import UserError
from poi_assets.store.home import Home

NAME = "demo"
EVENING = "19:00"


def demo() -> None:
    """Generate a synthetic city, run it, and print the leaderboard and a recommendation."""
    from poi_assets.assets.refresh import refresh
    from poi_assets.console.steps import Steps
    from poi_assets.data.ingest import add
    from poi_assets.data.synthetic import generate

    dataset = Home.locate().slot(NAME)
    city = generate(users=1200, pois=1500, checkins=60_000)
    mark = dataset.root / "synthetic"
    if not dataset.warehouse.exists():
        say("Generating a synthetic city. The first run also compiles the kernels, which happens once.")
        with tempfile.TemporaryDirectory() as folder:
            city.write(Path(folder))
            say(str(add(dataset, [Path(folder)])))
        mark.touch()
    elif not mark.exists():
        raise UserError(
            f"You have a dataset of your own named {NAME}, which is left alone. Try `poi run {NAME}`."
        )
    refresh(dataset, None, Steps())
    print()
    leaderboard(NAME)

    regulars = city.checkins.group_by("user_id").len().sort("len", "user_id")["user_id"]
    user, day = regulars[len(regulars) * 9 // 10], f"{city.checkins['local_time'].dt.date()[-1]} {EVENING}"
    print(f"New places for the synthetic user {user}, on {day}")
    recommend(NAME, user=user, at=day, n=5)
    print(
        f"""
What to type next (in a checkout, first `source .venv/bin/activate`):
  poi recommend {NAME} --user {user}    other users, places and times
  poi report {NAME}                     the full report, as one HTML file
  poi serve                           the HTTP API and a map
  poi ui                              Dagster and MLflow
  poi add NAME FOLDER                 your own check-ins, then `poi run NAME`"""
    )


COMMANDS = [demo]
