from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from poi_assets.data.times import NO_TIME
from poi_assets.errors import UserError
from poi_assets.serving.lists.local_time import EPOCH
from poi_assets.serving.query import Query
from tests.serving.helpers import USER

NOON = datetime(2031, 5, 2, 12)
SECONDS = (NOON - EPOCH) // timedelta(seconds=1)


@pytest.fixture(scope="module")
def places(recommender):
    data = recommender.served().data
    return data.pois.filter(data.well_known)["poi_id"].head(3).to_list()


def session_of(recommender, visited, **options):
    served = recommender.served()
    asked = served.request(Query.of({"visited": visited} | options), served.restrictions.now()).asked.session
    return asked and list(zip(served.data.pois["poi_id"].gather(asked.poi), asked.time.tolist(), strict=True))


def test_every_way_to_write_a_timed_visit_means_the_same(recommender, places):
    a, b, _ = places
    zone = ZoneInfo(recommender.served().data.pois.filter(poi_id=a)["timezone"].item())
    for visited in (
        [(a, NOON), b],
        [[a, "2031-05-02 12:00"], (b, None)],
        [{"poi": a, "at": "2031-05-02T12:00"}, {"poi": b}],
        [f"{a}@2031-05-02 12:00", b],
        f"{a}@2031-05-02T12:00, {b}",
        [(a, NOON.replace(tzinfo=zone).astimezone(UTC)), "never heard of", b, "nor@2031-05-02 12:00"],
    ):
        assert session_of(recommender, visited) == [(a, SECONDS), (b, NO_TIME)]


def test_timed_visits_are_put_in_order_and_count_once(recommender, places):
    a, b, _ = places
    visited = [(a, NOON), (b, NOON - timedelta(hours=1)), (a, NOON)]
    assert session_of(recommender, visited) == [(b, SECONDS - 3600), (a, SECONDS)]


def test_a_visit_that_the_fit_has_seen_is_not_counted_again(recommender):
    served = recommender.served()
    own, ids = served.data.checkins, served.data.pois["poi_id"]
    last = own.indptr[served.index.users[USER] + 1] - 1
    visit = ids[int(own.poi[last])], EPOCH + timedelta(seconds=int(own.time[last]))
    assert session_of(recommender, [visit], user=USER) is None


@pytest.mark.parametrize("visit", ["a@2031-05-02", ("a", "noon"), ("a", NOON, 1), {"place": "a"}])
def test_a_visit_that_cannot_be_read_is_refused(recommender, visit):
    with pytest.raises(UserError, match=r"^visited: "):
        recommender.recommend(visited=[visit])


def test_unknown_candidates_are_skipped(recommender, places):
    assert recommender.recommend(candidates=[places[0], "never heard of"])["poi_id"].to_list() == places[:1]
