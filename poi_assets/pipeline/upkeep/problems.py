"""Files in the home folder that nothing can use, and that would otherwise pass unseen."""

from poi_assets.pipeline.experiments.experiment import load_all
from poi_assets.pipeline.upkeep import inbox
from poi_assets.store.home import Home


def broken_experiments(home: Home) -> list[str]:
    """Every file in `experiments/` can be read."""
    return [f"Broken experiment: {problem}" for problem in load_all(home, built_in=False)[1].values()]


def misplaced_files(home: Home) -> list[str]:
    """Every file in `inbox/` is in a folder that can name a dataset."""
    remedy = f"Put files in {home.inbox}/NAME/, where NAME is a dataset: letters, digits, _ and -."
    return [f"Ignored in the inbox: {path}. {remedy}" for path in inbox.misplaced(home)]
