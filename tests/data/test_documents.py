import numpy as np
import polars as pl
import pytest

from poi_assets.data.documents import describe_pois, describe_users
from poi_assets.data.popularity import score_popularity
from poi_assets.data.synthetic import generate
from tests.frames import dataset_of


def visits(*pairs):
    return pl.DataFrame(list(pairs), schema=["user_id", "poi_id"], orient="row")


def bag(documents, rows, i):
    counts = rows.values[rows.indptr[i] : rows.indptr[i + 1]]
    return dict(zip(documents.vocabulary["term"].gather(rows.row(i)), counts, strict=True))


def bags(data):
    documents = describe_pois(data)
    pairs = zip(data.pois["poi_id"], documents.document, strict=True)
    return {poi: bag(documents, documents.counts, document) for poi, document in pairs}


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        (
            {
                "category": "Sports Bar",
                "category_path": "Nightlife>Bar>Sports Bar",
                "tags": ["the best WiFi"],
            },
            {"nightlife": 1, "bar": 2, "sports": 1, "best": 1, "wifi": 1},
        ),
        ({"category": "Doctor's Office"}, {"doctor": 1, "office": 1}),
        (
            {"tags": ["Café", "cafe\u0301", "STRASSE", "Straße", "ＢＡＲ", "bar"]},
            {"café": 2, "strasse": 2, "bar": 2},
        ),
        (
            {"tags": ["ラーメン屋", "寿", "ร้านอาหาร", "मंदिर"]},
            {"ラーメン屋": 1, "寿": 1, "ร้านอาหาร": 1, "मंदिर": 1},
        ),
        ({"category": "/categories/89", "tags": ["7"]}, {"/categories/89": 1, "7": 1}),
        ({"category": "4", "tags": ["category4", "category5"]}, {"category4": 1, "category5": 1}),
        ({"tags": ["", "&", "of the", None]}, {}),
    ],
)
def test_a_document_holds_the_folded_words_of_tags_and_category_levels(columns, words):
    assert bags(dataset_of(visits(("u", "p")), pl.DataFrame([{"poi_id": "p", **columns}]))) == {"p": words}


def test_the_vocabulary_comes_from_visited_places_only():
    pois = pl.DataFrame({"poi_id": ["seen", "new", "odd"], "category": ["Jazz Club", "Golf Club", "Zoo"]})
    found = bags(dataset_of(visits(("u", "seen")), pois))
    assert found == {"seen": {"jazz": 1, "club": 1}, "new": {"club": 1}, "odd": {}}


def test_a_user_has_one_copy_of_each_place_and_equal_places_share_a_document():
    pois = pl.DataFrame({"poi_id": ["a", "b", "c"], "category": ["Wine Bar", "bar, wine", "Bar"]})
    data = dataset_of(visits(("u", "a"), ("u", "a"), ("u", "b"), ("u", "c"), ("v", "c")), pois)
    documents = describe_pois(data)
    users = describe_users(data, documents).counts
    assert documents.counts.height == 2
    assert [bag(documents, users, i) for i in (0, 1)] == [{"bar": 3, "wine": 2}, {"bar": 1}]


def test_popularity_is_scaled_within_each_region():
    checkins = visits(*zip("uuuvwuvvvuuuuu", "aaaaabbbbcddef", strict=True))
    pois = pl.DataFrame({"poi_id": list("abcxdef"), "region": list("NNNNSSW")})
    scores = dict(score_popularity(dataset_of(checkins, pois)).table.collect().iter_rows())
    # In S no place has two visitors, and in W none has two check-ins either.
    expected = {"a": 1, "b": (1 / 2 + 3 / 4) / 2, "c": 0, "x": 0, "d": 1 / 2, "e": 0, "f": 0}
    assert scores == pytest.approx(expected)


def test_popularity_follows_the_order_of_the_catalogue():
    world = generate(users=200, pois=300, checkins=6000, cities=2)
    data = dataset_of(world.checkins, world.pois)
    people, checkins = data.visitor_counts, np.bincount(data.visits.indices, data.visits.values, data.n_pois)
    score = score_popularity(data).score
    for region in range(2):
        here = (data.region == region) & (people > 0)
        parts = [(counts[here] - 1) / (counts[here].max() - 1) for counts in (people, checkins)]
        np.testing.assert_allclose(score[here], np.mean(parts, axis=0), rtol=1e-6)
