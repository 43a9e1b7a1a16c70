import tomllib

from poi_assets.pipeline.experiments import tuning
from poi_assets.pipeline.mlflow import tracking
from poi_assets.store import fits
from tests.pipeline_tools import LIGHT, write_experiment


def trials_in(text):
    return [line for line in text.splitlines() if "regularization" in line and line.startswith("[")]


def test_a_search_resumes_logs_nested_runs_and_writes_an_experiment_to_publish(light, poi, monkeypatch):
    write_experiment(light.home, "default", LIGHT + "als.factors = 1")  # so that a trial beats it
    real, calls = tuning.Search._score, []

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(tuning.Search, "_score", interrupted)
        first = poi("tune", "town", "--model", "als", "--trials", 4)
    second = poi("tune", "town", "--model", "als", "--trials", 4)
    assert first.code != 0 and second.code == 0
    lines = trials_in(first.err) + trials_in(second.err)
    assert [line.split()[0] for line in lines] == ["[1/4]", "[2/4]", "[3/4]", "[4/4]"]
    assert "factors = 1, regularization = 30, alpha = 10" in lines[0]

    [parent] = tracking.runs(light, "attributes.run_name = 'tune als'")
    nested = tracking.runs(light, f"tags.`mlflow.parentRunId` = '{parent.info.run_id}'")
    scored = [run for run in nested if run.data.metrics]
    best = max(scored, key=lambda run: run.data.metrics["validation.headline"])
    assert len(scored) == 4 and {run.data.params["data.part"] for run in nested} == {"train"}
    assert parent.info.status == "FINISHED" and parent.data.tags["best.run_id"] == best.info.run_id
    written = tomllib.loads((light.home.experiments / "town-als-tuned.toml").read_text())
    assert written["datasets"] == ["town"] and str(written["als"]["alpha"]) in best.data.params["als.alpha"]

    assert poi("run", "town", "--experiment", "town-als-tuned", "--publish").code == 0
    assert fits.find_fit(light, "als").load().factors.settings.alpha == written["als"]["alpha"]


def test_a_search_starts_from_the_served_point_of_a_grid_even_outside_its_range(light, poi):
    grid = "als = { factors = [1, 7], alpha = 1, regularization = 0.25 }"
    write_experiment(light.home, "default", f'models = ["als", "history"]\nfull = true\n{grid}')
    assert poi("run", "town").code == 0
    assert fits.find_fit(light, "als").load().factors.settings.factors == 7
    outcome = poi("tune", "town", "--model", "als", "--trials", 1)
    assert "factors = 7, regularization = 0.25, alpha = 1" in trials_in(outcome.err)[0]
    [trial] = tracking.runs(light, "attributes.run_name = 'trial 1'")
    [served] = tracking.runs(
        light, "params.`als.factors` = '7' AND metrics.validation.headline > 0 AND tags.current = 'true'"
    )
    assert trial.data.metrics["validation.headline"] == served.data.metrics["validation.headline"]
    assert "Nothing beat the current settings" in outcome.err and "--publish" not in outcome.err
    assert outcome.out == "" and not list(light.home.experiments.glob("*tuned*"))
