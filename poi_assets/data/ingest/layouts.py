"""The layouts of public data sets, and how their files are told apart."""

import re
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from poi_assets.data.ingest.formats.header import plain
from poi_assets.data.ingest.formats.table import Table
from poi_assets.data.ingest.roles import Roles
from poi_assets.store.sql import statement

SHAPES = {
    "int": r"\d+",
    "count": r"\d{1,6}(\.\d+)?",
    "epoch": r"\d{9,10}(\.\d+)?",
    "id": r"\S+",
    "hex": r"[0-9a-f]{24}",
    "degrees": r"-?\d{1,3}[.,]\d+",
    "country": r"[A-Z]{2}",
    "minutes": r"-?\d{1,3}",
    "iso": r"\d{4}-\d\d-\d\dT[\d:]+Z",
    "foursquare": r"\w{3} \w{3} \d\d [\d:]{8} [+-]\d{4} \d{4}",
    "words": r"|[^\t]*[^\d.\s-][^\t]*",
    "list": r"|[^\t]*,[^\t]*",
}


@dataclass(frozen=True)
class Layout:
    """One file of a data set. `columns` lists role:header, or role:shape for a file with no header."""

    family: str
    kind: str  # checkins, pois, friends or paths; else why the file is of no use
    columns: str
    forms: tuple[str, ...] = ()  # the kinds of table it comes as, if it has a header
    name: str = ""  # a pattern of the file's usual name, which tells apart files that look alike
    telling: bool = True  # whether its content alone marks the data set
    utc: bool = False
    part: str | None = None
    reader: str = ""  # a query over `fields` that mends them
    reshapes: bool = False  # whether that query makes more rows, or puts them in another order
    lists: bool = False  # whether each line is a user followed by all their places
    in_split: bool = False  # whether the files of the data set's split hold the same rows
    by_range: bool = False  # whether the range of its second column tells it from other pairs of numbers

    def _columns(self) -> list[list[str]]:
        return [column.split(":") for column in self.columns.split()]

    def named(self, table: Table) -> bool:
        return bool(self.name and re.search(self.name, table.path.name, re.IGNORECASE))

    def fits(self, table: Table) -> bool:
        wanted = [what for _, what in self._columns()]
        if self.forms:  # spelled as published: user_id and place_id are somebody's own, and not UTC
            header = set(table.header or [])
            return table.form in self.forms and all(
                {w, w.lower(), w.upper(), w.title()} & header for w in wanted
            )
        if table.header or not table.sample:
            return False
        if self.lists:
            return self._lists(table)
        row = re.compile("\t".join(f"(?:{SHAPES[shape]})" for shape in wanted) + "\t*")
        return fmean(row.fullmatch("\t".join(cells)) is not None for cells in table.sample) > 0.5

    @staticmethod
    def _lists(table: Table) -> bool:
        """Whether each line is a different user followed by any number of places."""
        users = {row[0] for row in table.sample}
        numbers = all("".join(row).isdecimal() for row in table.sample)
        return table.delimiter == " " and numbers and len(users) == len(table.sample)

    def roles(self, table: Table) -> Roles:
        header = [plain(title) for title in table.header or []]
        return {
            role: header.index(plain(what)) if self.forms else index
            for index, (role, what) in enumerate(self._columns())
            if role
        }


PAIRS = "user:int friend:int"
PARTS = {"train": "train", "validation": r"tune|valid|(?<![a-z])(val|dev)(?![a-z])", "test": "test"}
CSV, JSON = ("csv", "typed"), ("json",)
CAFE = statement("readers/foursquare")

weeplaces, liu, snap = (partial(Layout, name) for name in ("Weeplaces", "Gowalla", "SNAP"))
yelp = partial(Layout, "Yelp", utc=True)
tsmc, world = partial(Layout, "Foursquare TSMC2014"), partial(Layout, "Foursquare TIST2015/WWW2019")
ubicomp = partial(Layout, "Foursquare UbiComp2013")
lightgcn = partial(Layout, "LightGCN", reader=statement("readers/lightgcn"), reshapes=True, lists=True)
capri = partial(Layout, "CAPRI", telling=False)

LAYOUTS = [
    Layout(
        "GeoJSON",
        "pois",
        "poi:feature_id lat:feature_lat lon:feature_lon category:feature_category",
        ("geojson",),
    ),
    weeplaces(
        "checkins",
        "user:userid poi:placeid time:datetime lat:lat lon:lon region:city category:category",
        CSV,
        utc=True,
        reader=statement("readers/weeplaces"),
    ),
    liu(
        "pois",
        "poi:id lon:lng lat:lat :radius_meters category:spot_categories",
        CSV,
        reader=statement("readers/gowalla_spots"),
    ),
    liu("pois", "poi:id lat:lat lon:lng name:name region:city_state", CSV),
    liu("paths", "category:category category_path:category_path", ("tree",)),
    snap("checkins", "user:int time:iso lat:degrees lon:degrees poi:id"),
    snap("friends", PAIRS, name="edges|friend(?!ship_(old|new))", telling=False),
    tsmc(
        "checkins",
        "user:int poi:id :id category:words lat:degrees lon:degrees offset:minutes time:foursquare",
        reader=CAFE,
    ),
    tsmc(
        "checkins",
        "user:userId poi:venueId :venueCategoryId category:venueCategory lat:latitude lon:longitude "
        "offset:timezoneOffset time:utcTimestamp",
        CSV,
        reader=CAFE,
    ),
    world("checkins", "user:int poi:id time:foursquare offset:minutes"),
    world("pois", "poi:id lat:degrees lon:degrees category:words region:country", reader=CAFE),
    world("friends", PAIRS, name="friendship_old", telling=False),
    world("they postdate the check-ins, so would leak the future", PAIRS, name="ship_new", telling=False),
    world("a list of cities", ":words :degrees :degrees :country :words :words"),
    ubicomp("checkins", "user:int poi:int", name="check.?ins", telling=False),
    ubicomp("pois", "poi:int tags:list"),
    ubicomp("pois", "poi:int tags:words", name="tags", telling=False),
    ubicomp("tips are not check-ins", ":int :int :words", name="tips", telling=False),
    yelp(
        "pois",
        "poi:business_id name:name lat:latitude lon:longitude region:city category:categories :review_count",
        JSON,
    ),
    yelp("checkins", ":review_id user:user_id poi:business_id time:date", JSON),
    yelp("checkins", ":review_id user:user_id poi:business_id time:date :useful :funny :cool", CSV),
    yelp("checkins", "user:user_id poi:business_id time:date :compliment_count", JSON + CSV),
    yelp(
        "friends",
        "user:user_id friend:friends",
        JSON,
        reader=statement("readers/yelp_friends"),
        reshapes=True,
    ),
    yelp("its check-ins name no user", ":business_id :date", JSON, name="checkin", telling=False),
    *(
        capri("checkins", "user:int poi:int visits:count", name=name, part=part)
        for part, name in PARTS.items()
    ),
    capri("pois", "poi:int lat:degrees lon:degrees", telling=True),
    capri(
        "pois",
        "poi:int category:int",
        name="categor",
        reader=statement("readers/capri_categories"),
        reshapes=True,
        by_range=True,
    ),
    capri("friends", PAIRS, name="social", by_range=True),
    capri("checkins", "user:int poi:int time:epoch", name="check.?ins", in_split=True),
    *(lightgcn("checkins", "user:int poi:int", name=name, part=part) for part, name in PARTS.items()),
]
