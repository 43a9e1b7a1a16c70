"""Every baseline, tuned on validation data and then tested once.

python -m benchmarks.baselines [NAME...] [--home FOLDER]
"""

import tomllib
from importlib.resources import files

import polars as pl
import tomli_w

import poi_assets
from benchmarks.harness import SHARED, arguments

UNTUNED = ["popularity", "history", "markov"]
TRIALS = {"itemknn": 10, "als": 20, "bpr": 20, "pmf": 10, "usg": 10, "lfbca": 10, "lbsnrank": 10}
PROTOCOLS = {"capri_gowalla": "default", "capri_yelp": "default", "getnext_nyc": "next-poi"}
BUILT_IN = files("poi_assets.pipeline.experiments") / "built_in"


def measure(name: str) -> None:
    dataset = poi_assets.add(name, SHARED / name, replace=True, quiet=True)
    protocol = tomllib.loads((BUILT_IN / f"{PROTOCOLS.get(name, 'default')}.toml").read_text())
    serving = dataset.experiments / "default.toml"  # the experiment that tuning starts from
    serving.write_text(tomli_w.dumps(protocol | {"models": UNTUNED}))
    best = {}
    for model, trials in TRIALS.items():
        try:
            best[model] = dataset.tune(model, trials).settings
            print(f"{name}, {model}: {best[model]}", flush=True)
        except poi_assets.UserError as reason:
            print(f"{name}, {model}: {reason}", flush=True)
    tuned = protocol | best | {"models": [*UNTUNED, *best], "full": False, "datasets": [name]}
    (dataset.experiments / f"{name}-baselines.toml").write_text(tomli_w.dumps(tuned))
    dataset.run(f"{name}-baselines")
    shown = """
        SELECT model, task, metric, k, value, low, high FROM metrics
        WHERE (metric, k) IN (('precision', 10), ('recall', 20), ('hit', 1), ('mrr', 100))
        ORDER BY task, metric, value DESC"""
    with pl.Config(tbl_rows=-1, float_precision=4):
        print(dataset.sql(shown), flush=True)


def main() -> None:
    with arguments(__doc__, list(PROTOCOLS)) as given:
        for name in given.names:
            measure(name)


if __name__ == "__main__":
    main()
