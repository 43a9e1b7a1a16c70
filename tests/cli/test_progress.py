import re

import pytest

from poi_assets.console import bars, steps
from poi_assets.data.ingest.formats import encoding
from poi_assets.progress import track
from tests.pipeline_tools import copy_home


@pytest.fixture
def talkative(monkeypatch):
    for module in (bars, steps):
        monkeypatch.setattr(module, "QUIET_SECONDS", 0)


def test_a_loop_says_how_much_is_left_at_its_pace_so_far(talkative, monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(bars, "monotonic", lambda: now[0])
    with bars.bars("fit"):
        for seconds in track([80, 1, 79, 1], "sweeps", 4):
            now[0] += seconds
    said = [line.strip() for line in capsys.readouterr().err.splitlines()]
    assert said == [
        f"fit: sweeps {state} left" for state in ("25%, about 4 min", "50%, about 81 s", "75%, about 53 s")
    ]


def test_a_short_loop_says_nothing(capsys):
    with bars.bars("fit"):
        assert list(track(range(3), "sweeps", 3)) == [0, 1, 2]
    assert capsys.readouterr() == ("", "")


def test_add_reports_on_stderr_how_far_it_has_read(talkative, town, home, poi, tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "BLOCK", 1 << 16)
    town.write(tmp_path / "files")
    outcome = poi("add", "town", tmp_path / "files")
    assert re.search(r"town: reading \d+%, about \d+ s left", outcome.err)
    assert "town: files 67%" in outcome.err and "town: merging" in outcome.err
    assert "left" not in outcome.out


def test_a_run_says_how_long_its_stale_partitions_took_last_time(talkative, trained, home, poi):
    dataset = copy_home(trained, home)
    [lists] = dataset.artifacts.glob("recommendations/*/lists.parquet")
    lists.write_bytes(b"damaged")
    assert re.search(r"To materialize: 1\. Last time that took \d+ s\.", poi("run", "town").err)
