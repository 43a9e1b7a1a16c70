import re

import pytest

from poi_assets.errors import UserError
from poi_assets.pipeline.experiments import experiment
from poi_assets.pipeline.planning.graph import in_order
from poi_assets.pipeline.planning.targets import Targets
from tests.pipeline_tools import write_experiment


def keys(values, asset, serving=False):
    nodes = in_order(Targets(experiment.expand("test", values)).nodes(serving))
    return [node.key for node in nodes if node.stage.asset == asset]


def test_one_lda_fit_serves_every_tlpmf_setting_beneath_it():
    values = {"models": ["tlpmf"], "topics": {"k": [30, 50]}, "tlpmf": {"d": [10, 30], "gamma": [0.5, 1]}}
    assert len(keys(values, "topic_matrices")) == 2 * 2
    assert len(keys(values, "tlpmf_factors")) == 2 * 8
    assert re.fullmatch(r"standard\.train_k30_d10_g0\.5_[0-9a-f]{8}", keys(values, "tlpmf_factors")[0])


def test_a_grid_multiplies_only_the_models_that_it_touches():
    values = {"models": ["popularity", "als"], "als": {"factors": [8, 16]}, "seeds": [0, 1, 2]}
    assert len(keys(values, "evaluation")) == 2 * (1 + 2 * 3)


def test_settings_that_the_prefix_does_not_show_still_change_the_key():
    one, other = (keys({"models": ["als"], "als": {"alpha": alpha}}, "baseline_models") for alpha in (2, 3))
    assert not set(one) & set(other)


def test_the_ranker_is_learned_on_train_alone_and_full_is_never_scored():
    values = {"models": ["fused"]}
    assert [key.split("_")[0] for key in keys(values, "fused_ranker", serving=True)] == ["standard.train"]
    assert len(keys(values, "fusion_signals", serving=True)) == 3
    assert not any(key.startswith("full") for key in keys(values, "evaluation", serving=True))
    assert len(keys(values, "fusion_signals")) == 2


def test_a_study_overrides_single_keys():
    values = {"models": ["als"], "als": {"alpha": 3}, "studies": {"small": {"als": {"factors": 4}}}}
    [trial] = experiment.expand("test", values).trials
    [als] = (own for own in trial.settings if own.section == "als")
    assert (trial.study, als.alpha, als.factors) == ("small", 3, 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('models = ["tlpfm"]', "Did you mean 'tlpmf'"),
        ('models = ["als"]\n[tlpmf]\ngama = 1', r"\[tlpmf\] 'gama' is not a setting. Did you mean 'gamma'"),
        ('models = ["tlpmf"]\n[tlpmf]\ngamma = [0.5, 2]', "gamma = 2: .*less than or equal to 1"),
        ('models = ["tlpmf"]\n[tlpmf]\ngamma = nan', "gamma = nan"),
        ('models = ["als"]\n[topic]\nk = 3', "Did you mean 'topics'"),
        ('models = ["als"]\nsplits = ["yearly"]', "splits = 'yearly'"),
        ('models = ["als"]\n[als]\nfactors = []', "0 combinations"),
        (
            f'models = ["als"]\n[als]\nfactors = {list(range(1, 99))}\nsweeps = {list(range(1, 99))}',
            "9,604 comb",
        ),
        ("full = true", "models is missing"),
        ("models = [", "not valid TOML"),
    ],
)
def test_a_mistake_is_refused_with_its_place_and_leaves_the_others_working(home, text, message):
    write_experiment(home, "mine", text)
    with pytest.raises(UserError, match=rf"mine\.toml.*{message}"):
        experiment.load(home, "mine")
    good, broken = experiment.load_all(home)
    assert list(broken) == ["mine"] and "default" in [one.name for one in good]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_by_any_editor_reads_the_same(home, encoding):
    text = 'models = ["als"]\r\n[filters]\r\nregion = ["São Paulo"]\r\n'
    (home.folder("experiments") / "mine.toml").write_bytes(text.encode(encoding))
    assert experiment.contents(home, "mine")["filters"] == {"region": ["São Paulo"]}
