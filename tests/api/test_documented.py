"""The code of docs/python.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_python_page_runs(home, monkeypatch):
    monkeypatch.chdir(folder := home.folder("experiments"))
    names = {}
    for block in re.findall(r"```\w+\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL):
        file = re.match(r"# (near\.\w+)\n", block)
        (folder / file[1]).write_text(block) if file else exec(block, names)
    for test in (name for name in dir(names["TestNear"]) if name.startswith("test_")):
        getattr(names["TestNear"](), test)()
    dataset, tuned = names["dataset"], names["tuned"]
    assert "busiest" in dataset.leaderboard("quick")["model"]
    assert tuned.score > tuned.score_before and tuned.trials["score"].max() == tuned.score
    assert dataset.recommender("near").served().model.fit.settings == tuned.settings
