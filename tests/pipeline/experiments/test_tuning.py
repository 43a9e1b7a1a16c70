import tomllib

from poi_assets.pipeline.experiments import tuning
from poi_assets.pipeline.mlflow import tracking
from poi_assets.store import fits


def trials_in(text):
    return [line for line in text.splitlines() if "regularization" in line and line.startswith("[")]


def test_a_search_resumes_logs_nested_runs_and_writes_an_experiment_to_publish(light, poi, monkeypatch):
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
    assert "factors = 64, regularization = 30, alpha = 10" in lines[0]

    nested = [run for run in tracking.runs(light) if "mlflow.parentRunId" in run.data.tags]
    best = max((run for run in nested if run.data.metrics), key=lambda run: run.data.metrics["headline"])
    assert {run.data.params["data.part"] for run in nested} == {"train"}
    written = tomllib.loads((light.home.experiments / "town-als-tuned.toml").read_text())
    assert written["datasets"] == ["town"] and str(written["als"]["alpha"]) in best.data.params["als.alpha"]

    assert poi("run", "town", "--experiment", "town-als-tuned", "--publish").code == 0
    assert fits.find_fit(light, "als").load().factors.settings.alpha == written["als"]["alpha"]
