"""What each rule of a list costs `fused` on the `discover` task.

python -m benchmarks.rules [NAME...] [--home FOLDER]
"""

from dataclasses import replace

import numpy as np

from benchmarks.harness import arguments
from benchmarks.sizes import train
from poi_assets.evaluation.evaluation_set import EvaluationSet
from poi_assets.evaluation.lists import score_places
from poi_assets.evaluation.measures import DEPTH, MAIN, Measure
from poi_assets.pipeline.planning.plan import current_study
from poi_assets.ranking.suggestions import DISCOVERY, UNVARIED, Selection, as_evaluated
from poi_assets.store.home import Home


def measure(name: str) -> None:
    """The rules are added one by one, against all new places and against those that could be suggested."""
    train(name)
    results = current_study(Home.locate().dataset(name), None).results
    result = next(one for one in results if (one.model, one.part) == ("fused", "trainval"))
    model, ruled = result.load_model(), result.eval_set()
    data = replace(model.data, lists=model.data.lists.model_copy(update={"in_evaluation": False}))
    unruled, every_rule = replace(ruled, split=replace(ruled.split, data=data)), as_evaluated(model.data)

    def figures(eval_set: EvaluationSet, selection: Selection) -> str:
        found = score_places(
            eval_set, "discover", lambda asked: selection.lists(model, asked.queries, DEPTH)[0]
        )
        shown = MAIN["discover"], Measure("discover", "categories", 10)
        return ", ".join(f"{one.label} {np.nanmean(found.values[one]):.4f}" for one in shown)

    for rule, selection in {
        "none": as_evaluated(data),
        "worth suggesting": replace(every_rule, variety=UNVARIED),
        "brand cap": replace(every_rule, variety=UNVARIED._replace(per_brand=DISCOVERY.per_brand)),
        "category cap": replace(every_rule, variety=DISCOVERY._replace(new_places=False)),
        "new places": every_rule,
    }.items():
        print(f"{name}, {rule}: all {figures(unruled, selection)}; suggestible {figures(ruled, selection)}")


def main() -> None:
    with arguments(__doc__, ["nyc", "foursquare_nyc_tsmc2014"]) as given:
        for name in given.names:
            measure(name)


if __name__ == "__main__":
    main()
