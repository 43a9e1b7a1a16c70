"""Every fixture here is synthetic, in the layout of a public download."""

import json

import pytest

from poi_assets.data import ingest
from poi_assets.errors import UserError

VENUE, UTC, LOCAL = "4b0588e1f964a520a7d122e3", "Fri Apr 13 19:05:00 +0000 2012", "2012-04-13 15:05:00"
ISO = "2012-04-13T19:05:00"
READ = """SELECT user_id, poi_id, local_time::VARCHAR, lat, category, category_path, tags
          FROM checkins JOIN pois USING (poi_id) ORDER BY ALL"""


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


DOWNLOADS = {
    "weeplaces": (
        {
            "weeplace_checkins.csv": "userid,placeid,datetime,lat,lon,city,category\n"
            f"ann-lee,joes-ny,{ISO},40.7,-74.0,New York,Home / Work:Tech Startup\n",
            "weeplace_friends.csv": "userid1,userid2\r\nann-lee,bo\r\nbo,ann-lee\r\n",
        },
        [("ann-lee", "joes-ny", LOCAL, 40.7, "Tech Startup", "Home / Work>Tech Startup", [])],
        1,
    ),
    "gowalla by Yong Liu": (
        {
            "gowalla_checkins.csv": f"userid,placeid,datetime\n1,8,{ISO}Z\n1,9,{ISO}Z\n",
            "gowalla_spots_subset1.csv": "id,created_at,lng,lat,photos_count,checkins_count,users_count,"
            "radius_meters,highlights_count,items_count,max_items_count,spot_categories\n"
            f"""8,{ISO}Z,-74.0,40.7,0,9,3,35,0,1,1,"[{{'url': '/8', 'name': ""Men's Wear""}}, """
            """{'url': '/categories/9', 'name': 'Hats, Caps'}]"\n""",
            "gowalla_spots_subset2.csv": b'id,lat,lng,name,city_state,,\n9,40.8,-74.0,Caf\xe9,"Troy, NY",,\n',
            "gowalla_friendship.csv": "userid1,userid2\n1,2\n2,1\n",
            "gowalla_category_structure.json": json.dumps(
                {"spot_categories": [{"name": "Shop", "spot_categories": [{"name": "Men's Wear"}]}]}, indent=1
            ),
            "gowalla_userinfo.csv": "id,friends_count,checkin_num,places_num\n1,1,2,2\n",
        },
        [
            ("1", "8", LOCAL, 40.7, "Men's Wear", "Shop>Men's Wear", ["Hats, Caps"]),
            ("1", "9", LOCAL, 40.8, None, None, []),
        ],
        1,
    ),
    "snap": (
        {
            "loc-brightkite_totalCheckins.txt": f"5\t\t\n0\t{ISO}Z\t40.7\t-74.0\tee8b\n"
            f"0\t{ISO}Z\t0.0\t0.0\t00\n",
            "loc-brightkite_edges.txt": "0\t1\n1\t0\n",
        },
        [("0", "00", LOCAL, None, None, None, []), ("0", "ee8b", LOCAL, 40.7, None, None, [])],
        1,
    ),
    "tsmc2014": (
        {
            "dataset_TSMC2014_NYC.txt": f"4\t{VENUE}\t{VENUE}\tCafé\t40.7\t-74.0\t-240\t{UTC}\n".encode(
                "latin-1"
            )
        },
        [("4", VENUE, LOCAL, 40.7, "Café", None, [])],
        0,
    ),
    "tsmc2014 as csv": (
        {
            "dataset_TSMC2014_NYC.csv": "userId,venueId,venueCategoryId,venueCategory,latitude,longitude,"
            f"timezoneOffset,utcTimestamp\n4,{VENUE},{VENUE},Caf\ufffd,40.7,-74.0,-240,{UTC}\n"
        },
        [("4", VENUE, LOCAL, 40.7, "Café", None, [])],
        0,
    ),
    "tist2015": (
        {
            "dataset_TIST2015_Checkins.txt": f"4\t{VENUE}\t{UTC}\t-240\n",
            "dataset_TIST2015_POIs.txt": f"{VENUE}\t40.7\t-74.0\tCaf\ufffd\ufffd\tUS\n",
            "dataset_TIST2015_Cities.txt": "New York\t40.7\t-74.0\tUS\tUnited States\tOther\n",
        },
        [("4", VENUE, LOCAL, 40.7, "Café", None, [])],
        0,
    ),
    "ubicomp2013": (
        {
            "dataset_ubicomp2013_checkins.txt": "4\t7\n4\t7\n",
            "dataset_ubicomp2013_tags.txt": "6\t\n7\tplace,time,city\n",
            "dataset_ubicomp2013_tips.txt": "4\t7\tTry the soup\n",
        },
        [("4", "7", None, None, None, None, ["place", "time", "city"])] * 2,
        0,
    ),
    "yelp": (
        {
            "yelp_academic_dataset_business.json": lines(
                {"business_id": "b", "name": "Joe", "city": "Troy", "latitude": 40.7, "longitude": -74.0}
                | {"review_count": 1, "is_open": 1, "attributes": {"WiFi": "no"}, "categories": "Bars, Food"},
                {"business_id": "c", "attributes": None, "categories": ["Gyms", "Yoga"], "is_open": 0},
            ),
            "yelp_academic_dataset_review.json": lines(
                *(
                    {"review_id": b, "user_id": "u", "business_id": b, "text": "A\nB", "date": ISO}
                    for b in "bc"
                )
            ),
            "yelp_academic_dataset_tip.json": lines(
                {"user_id": "v", "business_id": "b", "text": "", "date": ISO, "compliment_count": 0}
            ),
            "yelp_academic_dataset_user.json": lines(
                {"user_id": "u", "name": "Ann", "friends": "v, w"}, {"user_id": "x", "friends": "None"}
            ),
            "yelp_academic_dataset_checkin.json": lines({"business_id": "b", "date": f"{LOCAL}, {LOCAL}"}),
        },
        [
            ("u", "b", LOCAL, 40.7, "Bars", None, ["Food"]),
            ("u", "c", LOCAL, None, "Gyms", None, ["Yoga"]),
            ("v", "b", LOCAL, 40.7, "Bars", None, ["Food"]),
        ],
        2,
    ),
}


def renamed(files):
    return {f"file{number}": content for number, content in enumerate(files.values())}


@pytest.mark.parametrize("naming", [dict, renamed])
@pytest.mark.parametrize("download", DOWNLOADS)
def test_a_download_adds_without_flags_whatever_its_files_are_called(desk, download, naming):
    files, checkins, friendships = DOWNLOADS[download]
    assert desk.add(naming(files)).facts.friendships == friendships
    assert desk.rows(READ) == checkins


def test_www2019_leaves_out_the_friendships_from_after_the_check_ins(desk):
    files = {
        "dataset_WWW_Checkins_anonymized.txt": f"4\t{VENUE}\t{UTC}\t-240\n",
        "dataset_WWW_friendship_new.txt": "4\t5\n4\t6\n4\t7\n",
        "dataset_WWW_friendship_old.txt": "4\t5\n4\t6\n",
    }
    summary = desk.add(files)
    assert summary.facts.friendships == 2
    assert "leak the future" in summary.unused_files["dataset_WWW_friendship_new.txt"]
    with pytest.raises(UserError, match="could each be the friendships"):
        desk.add(renamed(files))


@pytest.mark.parametrize("naming", [dict, renamed])
def test_capri_brings_its_split_counts_and_numbered_categories(desk, naming):
    files = {
        "dataSize.txt": "3\t20\t4",
        "tune.txt": "0\t3\t1\n1\t3\t1",
        "train.txt": "0\t9\t5\n0\t1\t1\n1\t1\t1\n2\t1\t1",
        "test.txt": "0\t2\t2\n1\t2\t1\n2\t2\t1",
        "checkins.txt": "0\t9\t1334343900.0\n0\t1\t1334343901.0\n",
        "poiCoos.txt": "9\t40.7\t-74.0\n",
        "poiCategories.txt": "9\t3\n9\t0\n19\t1\n",
        "socialRelations.txt": "0\t1\n1\t2\n",
    }
    facts = desk.add(naming(files)).facts
    assert (facts.checkins, facts.friendships) == (9, 2)
    parts = desk.rows("SELECT poi_id, part, visits FROM checkins WHERE user_id = '0' ORDER BY 1")
    assert parts == [("1", "train", 1), ("2", "test", 2), ("3", "validation", 1), ("9", "train", 5)]
    assert desk.rows("SELECT category, tags FROM pois WHERE lat = 40.7") == [
        ("3", ["category3", "category0"])
    ]


@pytest.mark.parametrize("naming", [dict, renamed])
def test_lightgcn_lines_become_pairs(desk, naming):
    files = {
        "test.txt": "0 4\n1 \n2 5\n",
        "train.txt": "0 1 2 3\n1 1\n2 2 3 \n",
        "user_list.txt": "org_id remap_id\n9 0\n",
    }
    desk.add(naming(files))
    assert desk.rows(
        "SELECT part, list(user_id || poi_id ORDER BY seq) FROM checkins GROUP BY 1 ORDER BY 1"
    ) == [
        ("test", ["04", "25"]),
        ("train", ["01", "02", "03", "11", "22", "23"]),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "rows", "repeats", "users", "pois", "friendships"),
    [
        ("nyc", 105_961, 469, 3_785, 3_628, 8_722),  # one row pairs a user with themselves
        ("foursquare_nyc_www2019", 47_062, 13, 1_665, 6_103, 1_506),
        ("foursquare_nyc_tsmc2014", 179_468, 209, 1_083, 9_989, 0),
        ("foursquare_nyc_ubicomp2013", 27_149, 0, 2_060, 3_298, 0),
        ("weeplaces_head", 7_983, 0, 39, 3_862, 59_969),  # and so does one here
        ("capri_gowalla", 378_968, 0, 5_628, 31_803, 46_001),
        ("capri_yelp", 285_608, 0, 7_135, 16_621, 46_778),
        ("lightgcn_gowalla", 1_027_370, 0, 29_858, 40_981, 0),
        ("getnext_nyc", 104_162, 0, 1_075, 5_097, 0),
        ("recbole_tokyo", 69_401, 0, 1_500, 2_804, 0),
        ("yelp_fl_gyms", 5_974 + 993, 0, 5_107, 316, 0),
    ],
)
def test_real_sets_have_their_published_counts(
    desk, shared_data, folder, rows, repeats, users, pois, friendships
):
    facts = ingest.add(desk.dataset, [shared_data / folder]).facts
    assert (facts.checkins, facts.users, facts.pois, facts.friendships) == (
        rows - repeats,
        users,
        pois,
        friendships,
    )
    assert desk.column("SELECT count(*) FROM rejected_rows WHERE reason <> 'own friend'") == [repeats]
    assert set(desk.column("SELECT category FROM pois WHERE category SIMILAR TO 'Caf.{0,3}'")) <= {
        "Café",
        "Cafés",
    }


@pytest.mark.slow
def test_openstreetmaps_places_join_a_dataset_once(desk, shared_data):
    desk.add("user,poi\nu,p\n")
    for _ in range(2):
        assert ingest.add(desk.dataset, shared_data / "osm_copenhagen", mode="append").facts.pois == 1 + 888


def test_new_yorkers_in_weeplaces_drink_coffee_in_the_morning(desk, shared_data):
    ingest.add(desk.dataset, [shared_data / "weeplaces_head"])
    [hour] = desk.column(
        "SELECT mode(hour(local_time)) FROM checkins JOIN pois USING (poi_id) "
        "WHERE category = 'Coffee Shop' AND region = 'New York'"
    )
    assert 7 <= hour <= 10


def test_an_export_with_headers_like_weeplaces_keeps_its_local_times(desk):
    desk.add(f"user_id,place_id,datetime,lat,lon,city,category\nu,p,{LOCAL},40.7,-74.0,Troy,Bar\n")
    assert desk.visits() == [("u", "p", LOCAL)]


@pytest.mark.parametrize("row", ["4\tcafe\n", f"4\tcafe\t{LOCAL}\tgood, cheap\n"])
def test_check_ins_without_a_header_are_not_taken_for_a_table_of_tags(desk, row):
    desk.add("user,poi\nu,p\n")
    with pytest.raises(UserError, match="--column"):
        desk.append({"more.txt": row * 2})
