"""Shortcuts for tests that work on a home folder."""

import shutil

import polars as pl

from poi_assets.pipeline.planning.graph import in_order, nodes_in
from poi_assets.pipeline.planning.plan import Plan
from poi_assets.pipeline.running.build import build
from poi_assets.store import artifacts, current

LIGHT = 'models = ["popularity", "history"]\nfull = true\n'


def write_experiment(home, name, text):
    (home.folder("experiments") / f"{name}.toml").write_text(text)


def copy_home(dataset, home):
    """The dataset, in a copy of its whole home."""
    shutil.copytree(dataset.home.root, home.root)
    return home.dataset(dataset.name)


def built(dataset, given):
    """A model or another input, built without Dagster or MLflow."""
    plan = Plan(dataset)
    for node in in_order(nodes_in(given)):
        build(plan, node)
    return artifacts.load_recipe(dataset.artifacts, plan.recipe(given))


def files_holding(root, text, skip=()):
    """The files that hold the text, as bytes or inside Parquet."""

    def holds(path):
        if path.suffix == ".parquet":
            return text in pl.read_parquet(path).write_ndjson()
        return text.encode() in path.read_bytes()

    files = (path for path in root.rglob("*") if path.is_file() and not set(skip) & set(path.parts))
    return [path.relative_to(root) for path in files if text in path.name or holds(path)]


def reported(dataset, experiment, field):
    """A field of an experiment's current report."""
    return artifacts.load(dataset.artifacts / current.report(dataset, experiment).artifact, field)
