"""What a plug-in is given, and what is done with what it returns."""

import pickle
import sys

import numpy as np
import polars as pl
import pytest

from poi_assets.data.dataset import Checkins
from poi_assets.errors import PluginFailed, Unsupported, UserError
from poi_assets.kernels import pointers
from poi_assets.models.base import Candidates, Queries
from poi_assets.pipeline.experiments.experiment import load
from poi_assets.plugins import QueryBatch, TrainingData, adapter
from poi_assets.plugins.adapter import PluginModel, fit_plugin
from poi_assets.plugins.settings import settings_of
from poi_assets.store import artifacts
from poi_assets.store.user_class import UserClass
from tests.pipeline_tools import write_experiment
from tests.plugins.source import write_plugin


@pytest.fixture
def fit(city, tmp_path):
    def fitted(**lines):
        settings = settings_of(UserClass.find(write_plugin(tmp_path, **lines), tmp_path))
        return fit_plugin(city.data, settings(own=100))

    return fitted


def test_fit_sees_nothing_of_private_places_and_no_times_at_rare_ones(city):
    data, given = city.data, TrainingData(city.data)
    private = np.flatnonzero(data.private)
    assert np.isin(data.checkins.poi, private).any() and not given.interactions[:, private].nnz
    assert given.interactions.sum() == data.visits.values[~data.private[data.visits.indices]].sum()
    assert data.well_known[given.checkins["poi"]].all()
    assert given.pois[private].null_count().row(0) == (len(private),) * given.pois.width
    assert given.pois["poi_id"].count() == data.n_pois - len(private)
    assert given.checkins.equals(given.checkins.sort("user", "time", maintain_order=True))
    assert given.sequences[5].tolist() == given.checkins.filter(user=5)["poi"].to_list()


def test_score_sees_the_askers_own_history_with_fresh_visits_last(city):
    data = city.data
    user = int(data.checkins.owners[data.private[data.checkins.poi]][0])
    place = data.spatial_index.most_visited[:1].copy()
    fresh = Checkins(np.array([0, 1, 1]), place, np.array([2_000_000_000]), np.ones(1, np.float32))
    batch = QueryBatch(Queries.of(data, np.array([user, -1])).after(fresh), uses_time=False)
    own = data.checkins.take(np.array([user], np.int32)).poi
    assert [one.tolist() for one in batch.sequences] == [[*own, *place], []]
    assert batch.interactions.sum(axis=1).tolist() == [len(own) + 1, 0]
    assert str(batch.checkins["time"][-1]) == "2033-05-18 03:33:20"
    with pytest.raises(AttributeError, match="uses_time"):
        _ = batch.time
    timed = QueryBatch(Queries.of(data, np.array([0, 1]), np.array([60, -(2**63)])), uses_time=True)
    assert timed.time.astype(str).tolist() == ["1970-01-01T00:01:00", "NaT"]


def test_queries_with_candidates_of_their_own_get_the_scores_of_the_whole_matrix(city, fit, monkeypatch):
    monkeypatch.setattr(adapter, "BLOCK_SCORES", 500)
    data, random = city.data, np.random.default_rng(0)
    model, queries = PluginModel(data, fit()), Queries.of(data, np.arange(-1, 29))
    whole = model.score(queries, Candidates.shared(np.arange(data.n_pois, dtype=np.int32), 30))
    chosen = random.random((30, data.n_pois)) < 0.1
    chosen[3:9] = False
    own = Candidates.separate(pointers(chosen.sum(axis=1)), np.nonzero(chosen)[1].astype(np.int32))
    np.testing.assert_array_equal(model.score(queries, own), whole[chosen.ravel()])


def test_arrays_matrices_frames_and_numbers_are_stored_without_a_pickle(city, fit, tmp_path):
    made = fit(fit="return {'counts': counts, '../x': data.interactions.T, 'pois': data.pois, 'n': 3}")
    artifacts.save(tmp_path / "stored", made.outputs)
    outputs = artifacts.load(tmp_path / "stored")
    assert {file.suffix for file in (tmp_path / "stored").iterdir()} == {".npy", ".parquet", ".json"}
    assert (outputs["../x"].restored() != TrainingData(city.data).interactions.T).nnz == 0
    assert isinstance(outputs["pois"], pl.DataFrame) and outputs["n"] == 3


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            {"fit": "1 / 0"},
            r"mine:Mine raised ZeroDivisionError: division by zero in fit \(mine.py, line 12\)",
        ),
        ({"fit": "raise SystemExit"}, "raised SystemExit in fit"),
        ({"fit": "return counts"}, "returned ndarray from fit, and not a dictionary"),
        ({"fit": "return {'counts': counts * np.nan}"}, "NaN in 'counts' from fit"),
        ({"fit": "return {'net': self}"}, "a Mine as 'net' from fit"),
        ({"fit": "return {'ids': np.array([None])}"}, "an array of objects"),
        ({"fit": "self.x = 1; return {'counts': counts}", "score": "self.x"}, "AttributeError.* in score"),
        ({"score": "return scores * np.nan"}, "returned NaN from score"),
        ({"score": "return scores - np.inf"}, "returned infinity from score"),
        ({"score": "return scores.T"}, r"the shape \(\d\d, 6\) from score, not queries × pois"),
        ({"score": "pass"}, "returned None from score"),
        ({"score": "return 'high'"}, "a str from score"),
        ({"score": "raise Unsupported('no')"}, "could not score: no"),
    ],
)
def test_a_fault_is_named(fit, lines, message):
    with pytest.raises(PluginFailed, match=message):
        fit(**lines)


def test_a_fit_may_say_that_the_data_does_not_suit_it(fit):
    with pytest.raises(Unsupported, match="no friends"):
        fit(fit="raise Unsupported('no friends')")


def test_each_version_of_a_class_and_its_helper_keeps_its_own_code(city, fit, tmp_path):
    def model(factor):
        (tmp_path / "helper.py").write_text(f"FACTOR = {factor}")
        return PluginModel(city.data, fit(score="return scores * helper.FACTOR\nimport helper"))

    def total(one):
        return one.score(Queries.of(city.data, [0]), Candidates.shared(np.arange(9, dtype=np.int32), 1)).sum()

    path, first = list(sys.meta_path), model(1)
    before, second = total(first), model(2)
    assert (total(first), total(second)) == (before, 2 * before) and sys.meta_path == path
    assert not first.fit.code.is_current() and second.fit.code.is_current()


def test_settings_can_be_sent_to_a_worker(tmp_path):
    settings = settings_of(UserClass.find(write_plugin(tmp_path), tmp_path))(own=3)
    assert pickle.loads(pickle.dumps(settings)) == settings


@pytest.mark.parametrize("table", ["mine", '"mine:Mine"'])
def test_its_table_is_a_grid_under_either_name(home, table):
    write_plugin(home.folder("experiments"))
    write_experiment(home, "e", f'models = ["als", "mine:Mine"]\n[{table}]\nown = [1, 2]')
    trials = load(home, "e").trials
    assert [one.own for trial in trials for one in trial.settings if one.section == "mine:Mine"] == [1, 2]
    assert len(trials) == 3


@pytest.mark.parametrize(
    ("model", "source", "message"),
    [
        ("absent:Mine", "", "no module absent.*put absent.py in"),
        ("mine.py:Mine", "", "Leave `.py` out"),
        ("../mine:Mine", "", "names no class"),
        ("__main__:Mine", "", "a module of its own"),
        ("mine:Other", "", "has no class Other"),
        ("mine:Mine", "def (", "SyntaxError.* on import"),
        ("mine:Mine", "import not_installed", r"ModuleNotFoundError.*\(mine.py, line \d+\)"),
        ("mine:Mine", "class Mine: pass", "must derive from poi_assets.plugins.Plugin"),
        ("mine:Mine", "class Mine(Plugin): fit = None", "has no method score"),
        ("mine:Mine", "Mine.Settings.search = {'typo': (1, 2)}", "search has 'typo'"),
        ("json:Mine", "", "has the name of an installed module"),
        ("numpy:Mine", "", "has the name of an installed module"),
    ],
)
def test_a_class_that_cannot_be_used_is_refused_with_its_experiment(home, model, source, message):
    folder = home.folder("experiments")
    write_plugin(folder, model.partition(":")[0] if "installed" in message else "mine")
    with (folder / "mine.py").open("a") as file:
        file.write(source)
    write_experiment(home, "e", f'models = ["{model}"]')
    with pytest.raises(UserError, match=f"e.toml: .*{message}"):
        load(home, "e")


def test_the_file_beside_an_experiment_comes_before_one_on_the_path(tmp_path, monkeypatch):
    for folder in ("beside", "path"):
        (tmp_path / folder).mkdir()
        write_plugin(tmp_path / folder, score=f"return scores\nMine.origin = {folder!r}")
    monkeypatch.syspath_prepend(tmp_path / "path")
    found = [UserClass.find("mine:Mine", folder).load().origin for folder in (tmp_path / "beside", tmp_path)]
    assert found == ["beside", "path"]


def test_an_edit_deep_in_a_package_is_imported(tmp_path):
    (tmp_path / "pack" / "models").mkdir(parents=True)
    (tmp_path / "pack" / "__init__.py").touch()
    name = "pack.models." + write_plugin(
        tmp_path / "pack" / "models", score="return scores\nfrom .. import sizes\nMine.size = sizes.SIZE"
    )
    for size in (1, 2):
        (tmp_path / "pack" / "sizes.py").write_text(f"SIZE = {size}")
        assert UserClass.find(name, tmp_path).load().size == size
