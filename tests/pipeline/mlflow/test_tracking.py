import shutil

import pytest
from playwright.sync_api import sync_playwright

from poi_assets.pipeline.mlflow import tracking
from tests.pipeline_tools import write_experiment

GRID = "tags.experiment.grid = 'true' AND tags.current = 'true' AND params.asset = 'evaluation'"


def test_one_filter_selects_a_grid_whose_validation_and_test_scores_are_named_apart(light, poi, another_day):
    def run_grid(sizes):
        write_experiment(light.home, "grid", f'models = ["history"]\nevaluation.min_checkins = {sizes}')
        assert poi("run", "town", "--experiment", "grid").code == 0
        return [run.data for run in tracking.runs(light, GRID)]

    runs = run_grid([6, 9])  # 6 is the default, whose runs the serving experiment has made already
    assert sorted(
        (run.params["evaluation.min_checkins"], "experiment.default" in run.tags) for run in runs
    ) == [
        *[("6", True)] * 2,
        *[("9", False)] * 2,
    ]
    assert "history train evaluation" in {run.info.run_name for run in tracking.runs(light, GRID)}
    for run in runs:
        scored_on = {"train": "validation", "trainval": "test"}[run.params["data.part"]]
        assert {name.partition(".")[0] for name in run.metrics} == {scored_on, "seconds"}
    assert [run.params["evaluation.min_checkins"] for run in run_grid([9])] == ["9", "9"]

    poi("add", "town", another_day(1), "--append")
    poi("run", "town")
    assert not tracking.runs(light, GRID) and len(tracking.runs(light, "tags.current = 'true'")) == 15


def test_the_reports_links_work_in_a_frame_like_mlflows(light):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the path")
    [report] = tracking.artifact_root(light.home).rglob("report.html")
    show = "html => frame.src = URL.createObjectURL(new Blob([html], {type: 'text/html'}))"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=["--no-sandbox"]).new_page()
        page.set_content('<iframe id="frame" sandbox="allow-scripts" width="900" height="400"></iframe>')
        page.evaluate(show, report.read_text())
        frame = page.frame_locator("iframe")
        frame.locator("nav a").nth(2).click()
        assert (
            frame.locator("#section-3").evaluate("section => Math.abs(section.getBoundingClientRect().top)")
            < 2
        )
        link = frame.get_by_text("CSV").first
        link.click()
        table = report.parent / "tables" / link.get_attribute("download")
        assert frame.locator("textarea").input_value() == table.read_text()
