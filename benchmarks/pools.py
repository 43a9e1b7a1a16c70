"""What drawing candidates by region and neighbourhood costs in accuracy, on datasets that have been run.

Name the datasets in $POI_HOME. Each model is scored on validation twice: over every place, and over pools.
"""

import sys

from poi_assets.evaluation.evaluate import evaluate
from poi_assets.evaluation.settings import EvaluationSettings
from poi_assets.pipeline.planning.plan import current_study
from poi_assets.ranking import top
from poi_assets.store.home import Home


def main(names: list[str]) -> None:
    for name in names:
        for result in current_study(Home.locate().dataset(name)).results:
            if result.part == "train" and result.evaluation:
                model, split, scores = result.load_model(), result.load_split(), []
                for top.MAX_UNPOOLED in (model.data.n_pois, 0):
                    scores.append(evaluate(model, split, "train", EvaluationSettings()).headline or 0.0)
                whole, pooled = scores
                figures = f"whole {whole:.4f}, pooled {pooled:.4f}, cost {1 - pooled / whole:.1%}"
                print(f"{name} {result.model}: {figures} limit 2%", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
