import errno

import pytest

from poi_assets.data import ingest
from poi_assets.pipeline.mlflow import tracking
from poi_assets.pipeline.running.build import Watcher
from poi_assets.pipeline.upkeep import erasure, housekeeping
from poi_assets.store import fits, warehouse
from tests.pipeline_tools import files_holding


@pytest.fixture
def users(town):
    return town.checkins["user_id"].unique(maintain_order=True).head(3).to_list()


def test_many_users_go_in_one_rebuild_and_a_stranger_stops_nobody(light, poi, users, tmp_path):
    (tmp_path / "ids.txt").write_text(f"\ufeff{users[2]}\r\n\r\nnobody\r\n")
    [report] = tracking.runs(light, "tags.asset = 'evaluation_report'")
    tracking.client(light.home).delete_run(report.info.run_id)

    named = "--user", users[0], "--user", users[1], "--users-from", tmp_path / "ids.txt"
    outcome = poi("forget", "town", *named)
    assert outcome.code == 2 and "no user 'nobody'" in outcome.err and "3 users are erased" in outcome.err
    assert not [file for user in users for file in files_holding(light.home.root, user)]
    assert fits.published(light).version == "2" and not warehouse.forgotten(light)("nobody")
    assert not list((tracking.artifact_root(light.home) / "town" / report.info.run_id).rglob("*.html"))


@pytest.mark.parametrize("command", [["gc"], ["sql", "town", "SELECT DISTINCT user_id FROM recommendations"]])
def test_an_erasure_cut_short_is_finished_by_the_next_command(light, poi, users, monkeypatch, command):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(ingest, "erase_forgotten", no_room)
        assert poi("forget", "town", "--user", users[0]).code == 1
        assert poi("gc").code == 1
    assert poi("recommend", "town", "--user", users[0]).code == 2
    status = poi("status", "town").out
    assert "erasure is not finished" in status and "fresh" not in status

    outcome = poi(*command)
    assert outcome.code == 0 and users[0] not in outcome.out
    assert files_holding(light.home.root, users[0]) == [] and not erasure.pending(light)


@pytest.mark.slow
def test_finishing_one_erasure_does_not_clear_another_that_began_meanwhile(light, users, monkeypatch):
    purge, late = housekeeping.purge, [users[1]]

    def overtaken(plan):
        purge(plan)
        if late:
            erasure.request(light, [late.pop()])

    monkeypatch.setattr(housekeeping, "purge", overtaken)
    erasure.request(light, [users[0]])
    erasure.finish(light, Watcher())
    assert files_holding(light.root, users[1]) == [] and fits.published(light)


def test_a_warehouse_that_holds_a_forgotten_user_is_erased_by_add(light, poi, users, another_day):
    warehouse.mark_forgotten(light, [users[0]])
    assert poi("add", "town", another_day(1), "--append").code == 0
    assert files_holding(light.home.root, users[0]) == []
