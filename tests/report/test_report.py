import base64
import csv
import io
import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from poi_assets.evaluation.measures import Measure
from poi_assets.evaluation.statistics import Gap, Interval
from poi_assets.report import regional
from poi_assets.report.blocks import Table
from poi_assets.report.claims import Outcome, beats, beats_all, judge
from poi_assets.report.claims import tested as attempted
from poi_assets.report.groups import levels
from poi_assets.report.latex import as_latex
from poi_assets.report.render import as_csv
from tests.pipeline_tools import reported
from tests.report.conftest import HOSTILE, SECRET, SMALL


@pytest.fixture(scope="module")
def written(added, poi, tmp_path_factory):
    """The folder with the report and tables of an experiment that has parts of both papers."""
    folder = tmp_path_factory.mktemp("written")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POI_HOME", str(added.root))
        for command in (["run"], ["report", "--out", folder / "report.html", "--tables", folder]):
            outcome = poi(*command, "twin", "--experiment", "papers")
            assert outcome.code == 0, outcome.err
    return folder


def table(folder, name):
    return pl.read_csv(folder / f"twin-papers-{name}.csv")


def test_the_page_opens_offline_without_errors_and_shows_users_text_as_text(written):
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    trouble, requests = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: trouble.append(message))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((written / "report.html").as_uri())
        assert HOSTILE in page.locator("#tlpmf-table-7").inner_text()
        assert page.locator("script").count() == 0
        assert page.locator("h2").first.inner_text() == "The answer"
        assert page.locator("h2:last-child, h3:last-child, h3 + h3, tbody:not(:has(tr))").count() == 0
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) > 5
        assert min(widths) > 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 1280
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 703, "height": 1000})  # A4, less the margins
        edges = "[...document.querySelectorAll('table, img')].map(one => one.getBoundingClientRect().right)"
        assert max(page.evaluate(edges)) <= 703
    assert not trouble
    assert [url for url in requests if not url.startswith("data:")] == [(written / "report.html").as_uri()]


def test_the_page_names_no_user_and_no_private_place(written, source):
    html = (written / "report.html").read_text()
    text = html + "".join(base64.b64decode(data).decode() for data in re.findall(r';base64,([^"]*)"', html))
    assert "_East" in text
    assert SECRET not in text.lower()
    assert not set(re.findall(r"\bu\d+\b", re.sub(r';base64,[^"]*"', "", text))) & set(
        pl.read_csv(source / "checkins.csv")["user_id"]
    )


def test_claims_are_judged_from_the_results_and_what_is_missing_is_named(written, added):
    metrics = reported(added.dataset("twin"), "papers", "metrics")
    rmse = dict(metrics.filter(metric="rmse")["model", "value"].rows())
    claims = {row[0]: row[1:] for row in table(written, "tlpmf-claims").rows()}
    paper, ours, verdict = claims["TL-PMF TL has a lower RMSE than PMF"]
    assert paper == "0.2305 vs 0.2488"
    assert ours.startswith(f"{rmse['tlpmf']:.4f} vs {rmse['pmf']:.4f}")
    assert (verdict == "held") == ours.endswith("better, significant")
    assert claims["TL-PMF T has a lower RMSE than PMF"][-1] == "not tested"
    assert "predicts no rating" in dict(table(written, "left-out").rows())["the task rating for maps and clm"]


def test_the_data_table_counts_every_part(written, source):
    checkins = pl.read_csv(source / "checkins.csv").unique()
    expected = checkins["user_id"].n_unique(), 200, checkins.height, checkins.n_unique(["user_id", "poi_id"])
    assert table(written, "data").row(0)[1:5] == expected


@pytest.mark.parametrize(
    ("ours", "verdict"), [([1, 0.8], "held"), ([1, 0.05], "did not hold"), ([0, 0.1], "did not hold")]
)
def test_a_claim_holds_only_on_a_significant_win(ours, verdict):
    hit = Measure("next", "hit", 1)
    first, second = (
        pl.DataFrame({"user_id": range(20), hit.weight: 1, hit.column: pl.Series(values * 10, dtype=float)})
        for values in (ours, [0.5, 0.5])
    )
    duel = beats(first, second, hit)
    assert judge([attempted("", "", lambda: duel)])[0].verdict == verdict
    sure = Outcome("", gap=duel.gap._replace(difference=Interval(1, 1, 1), relative=1, p=0))
    assert judge([attempted("", "", beats_all, {"a": sure, "b": duel})])[0].verdict == verdict


def test_a_papers_claims_are_corrected_together():
    claim = attempted("", "", Outcome, "", True, Gap(Interval(0.1, 0.01, 0.2), 0.5, 100, 0.03))
    assert [judge([claim] * n)[0].verdict for n in (1, 2)] == ["held", "did not hold"]


def test_correlations_of_opposite_sign_do_not_cancel(monkeypatch):
    r = np.array([[1, 0.6, -0.6], [0.6, 1, 0], [-0.6, 0, 1]])
    monkeypatch.setattr(regional, "_correlations", lambda board: (list("abc"), r))
    assert regional.differ(None) == Outcome("r from -0.60 to 0.60; 2 of 3 pairs are outside ±0.3", False)


@pytest.mark.parametrize(
    ("checkins", "sizes"),
    [(range(39), [13, 13, 13]), (range(80), [20] * 4), ([1] * 35 + [9] * 5, [40]), (range(5), [5])],
)
def test_every_user_is_at_one_level_of_activity(checkins, sizes):
    assert [members.sum() for members in levels(np.array(checkins))] == sizes


def test_each_group_of_users_gets_a_paired_test_and_a_sentence(written):
    tests, figures = (table(written, f"rating-by-region{name}") for name in ("-tests", ""))
    groups = [name for name in figures.columns if name.endswith("users)")]
    assert tests.height == len(groups) >= 2
    for group, verdict in zip(groups, tests[:, 2], strict=True):
        leader, rival = figures[group]
        assert verdict.startswith(
            f"{abs(leader - rival) / rival:.1%} {'better' if leader < rival else 'worse'}"
        )
    assert re.search(
        r"Predicting ratings: \w+ is .* the best other model", (written / "report.html").read_text()
    )


def test_a_tasks_chart_is_under_its_heading_and_that_of_rmse_has_the_mean(written):
    part = (written / "report.html").read_text().split("<h3>Predicting ratings</h3>")[1].split("<h3>")[0]
    [svg] = (base64.b64decode(data).decode() for data in re.findall(r'svg\+xml;base64,([^"]*)"', part))
    assert "RMSE" in svg and "the training mean" in svg


def test_heavy_filters_head_the_report_and_the_leaderboard_names_what_it_shows(twin, poi, tmp_path):
    text = 'models = ["popularity"]\nfilters.min_poi_checkins = 70'
    (twin.home.experiments / "cut.toml").write_text(text)
    assert poi("run", "twin", "--experiment", "cut").code == 0
    page = reported(twin, "cut", "page").text
    assert re.search(r'class="statement">(.*)<', page)[1].startswith("Filters removed ")
    assert "Filters removed" not in reported(twin, "small", "page").text
    printed = poi("leaderboard", "twin", "--experiment", "cut")
    assert printed.out.startswith("twin, experiment cut") and "Filters removed" in printed.err
    assert reported(twin, "cut", "leaderboard")["setting"][0] in printed.out


@pytest.mark.slow
def test_every_latex_table_compiles_and_fits_the_page(written, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    wide = [["W" * 40, *[Interval(-1234.5, -2345.6, 0.5)] * 12]] * 70
    prose = [["Tōkyō Łódź İzmir þ ą Москва 🍕 −1", "a few words " * 12, "x" * 150]] * 12
    awkward = [Table("", HOSTILE, ["Model", *"abcdefghijkl"], wide), Table("", "", [HOSTILE] * 3, prose)]
    tables = [*map(as_latex, awkward), *(file.read_text() for file in written.glob("*.tex"))]
    lines = [r"\documentclass{article}\usepackage{booktabs}\begin{document}", r"\clearpage".join(tables)]
    (tmp_path / "all.tex").write_text("\n".join([*lines, r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert len(tables) > 20 and done.returncode == 0, done.stdout[-1000:]
    assert not re.findall("Overfull.*|Float too large.*", done.stdout)


def test_exported_tables_keep_text_as_text_and_numbers_as_numbers():
    exported = Table(
        "t", "50% of #1", ["@name", "r"], [[HOSTILE, Interval(-0.5, -0.75, 0.25)], ["[x]", None]]
    )
    assert list(csv.reader(io.StringIO(as_csv(exported)))) == [
        ["'@name", "r", "r low", "r high"],
        [f"'{HOSTILE}", "-0.5", "-0.75", "0.25"],
        ["[x]", "", "", ""],
    ]
    latex = as_latex(exported)
    assert r"\caption{50\% of \#1}" in latex
    assert r"\$\textbackslash{}frac\{ \& 100\%" in latex
    assert r"\ifdefined\Uchar 寿\else ?\fi" in latex and "$-$0.5000" in latex
    assert r"{[}x{]} & -- \\" in latex


def test_mistakes_get_one_message(twin, poi, tmp_path):
    for command in (
        ("leaderboard", "nowhere"),
        ("leaderboard", "twin", "--experiment", "maps-paper"),
        ("report", "twin", "--experiment", "small", "--out", tmp_path / "no" / "r.html"),
        ("splits", "twin", tmp_path / "out", "--split", "fold9"),
    ):
        outcome = poi(*command)
        assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)


def test_data_too_small_to_score_still_gets_a_report(home, poi, tmp_path):
    (tmp_path / "tiny.csv").write_text("user_id,poi_id\na,x\na,y\nb,x\n")
    home.experiments.mkdir(parents=True)
    (home.experiments / "bare.toml").write_text('models = ["popularity"]\nsplits = ["standard", "cutoff"]')
    poi("add", "tiny", tmp_path / "tiny.csv")
    assert poi("run", "tiny", "--experiment", "bare").code == 0
    poi("report", "tiny", "--experiment", "bare", "--out", tmp_path / "r.html")
    assert "No model could be scored" in (tmp_path / "r.html").read_text()
    assert "needs times" in poi("leaderboard", "tiny", "--experiment", "bare").err


@pytest.mark.slow
@pytest.mark.parametrize(("experiment", "paper"), [("tlpmf-paper", "tlpmf"), ("maps-paper", "maps")])
def test_a_papers_whole_study_tests_every_claim(twin, poi, tmp_path, experiment, paper):
    assert poi("run", "twin", "--experiment", experiment).code == 0
    poi("report", "twin", "--experiment", experiment, "--out", tmp_path / "r.html", "--tables", tmp_path)
    verdicts = pl.read_csv(tmp_path / f"twin-{experiment}-{paper}-claims.csv")["Verdict"]
    assert set(verdicts) <= {"held", "did not hold"}


def test_repeated_seeds_are_pooled_and_shown_apart(twin, poi, tmp_path):
    (twin.home.experiments / "seeds.toml").write_text(f"seeds = [0, 1]\n{SMALL}")
    assert poi("run", "twin", "--experiment", "seeds").code == 0
    poi("report", "twin", "--experiment", "seeds", "--out", tmp_path / "r.html", "--tables", tmp_path)
    pooled, apart = (
        pl.read_csv(tmp_path / f"twin-seeds-standard-discover{name}.csv")
        .filter(Model="als")
        .row(0, named=True)
        for name in ("", "-by-seed")
    )
    assert apart["Seed 0"] != apart["Seed 1"]
    assert pooled["NDCG@20"] == pytest.approx((apart["Seed 0"] + apart["Seed 1"]) / 2)


@pytest.mark.slow
def test_the_default_report_explains_fused_and_says_that_it_has_had_labels(trained):
    page = reported(trained, "default", "page").text
    for part in ("What fused leans on", "Light and heavy users", "fused has had validation labels"):
        assert part in page
