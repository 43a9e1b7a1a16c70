"""The layouts of public data sets, and how their files are told apart."""

import re
from dataclasses import dataclass
from statistics import fmean

from poi_assets.data.ingest.dialect import plain
from poi_assets.data.ingest.roles import Roles
from poi_assets.data.ingest.tables import Table
from poi_assets.store.sql import statement

SHAPES = {
    "int": r"\d+",
    "count": r"\d{1,6}(\.\d+)?",
    "epoch": r"\d{9,10}(\.\d+)?",
    "id": r"\S+",
    "hex": r"[0-9a-f]{24}",
    "degrees": r"-?\d{1,3}[.,]\d+",
    "minutes": r"-?\d{1,3}",
    "iso": r"\d{4}-\d\d-\d\dT[\d:]+Z",
    "foursquare": r"\w{3} \w{3} \d\d [\d:]{8} [+-]\d{4} \d{4}",
    "words": r"|.*[^\d.\s-].*",
}


@dataclass(frozen=True)
class Layout:
    """One file of a data set. `columns` lists role:header, or role:shape for a file with no header."""

    family: str
    kind: str  # checkins, pois, friends or paths; else why the file is of no use
    columns: str
    headed: bool = False
    name: str = ""  # a pattern of the file's usual name, which tells apart files that look alike
    telling: bool = True  # whether its content alone marks the data set
    utc: bool = False
    part: str | None = None
    reader: str = ""  # a query over `fields` that mends them

    def _columns(self) -> list[list[str]]:
        return [column.split(":") for column in self.columns.split()]

    def named(self, table: Table) -> bool:
        return bool(self.name and re.search(self.name, table.path.name, re.IGNORECASE))

    def fits(self, table: Table) -> bool:
        wanted = [what for _, what in self._columns()]
        if self.headed:
            header = {plain(title) for title in table.header or []} - {""}
            # JSON records vary in their keys; a delimited file with more columns is somebody's own.
            return set(wanted) <= header if table.form == "json" else set(wanted) == header
        if table.header or not table.sample:
            return False
        if self.family == "LightGCN":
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
            role: header.index(what) if self.headed else index
            for index, (role, what) in enumerate(self._columns())
            if role
        }


PAIRS = "user:int friend:int"
PARTS = {"train": "train", "validation": "tune|valid", "test": "test"}
CAFE = statement("readers/foursquare")
LAYOUTS = [
    Layout(
        "Weeplaces",
        "checkins",
        "user:userid poi:placeid time:datetime lat:lat lon:lon region:city category:category",
        headed=True,
        utc=True,
        reader=statement("readers/weeplaces"),
    ),
    Layout(
        "Gowalla (Yong Liu)",
        "pois",
        "poi:id :createdat lon:lng lat:lat :photoscount :checkinscount :userscount :radiusmeters "
        ":highlightscount :itemscount :maxitemscount category:spotcategories",
        headed=True,
        reader=statement("readers/gowalla_spots"),
    ),
    Layout("Gowalla (Yong Liu)", "pois", "poi:id lat:lat lon:lng name:name region:citystate", headed=True),
    Layout("Gowalla (Yong Liu)", "paths", ":spotcategories", headed=True),
    Layout("SNAP", "checkins", "user:int time:iso lat:degrees lon:degrees poi:id"),
    Layout("SNAP", "friends", PAIRS, name="edges|friend(?!ship_(old|new))", telling=False),
    Layout(
        "Foursquare TSMC2014",
        "checkins",
        "user:int poi:id :id category:words lat:degrees lon:degrees offset:minutes time:foursquare",
        reader=CAFE,
    ),
    Layout(
        "Foursquare TSMC2014",
        "checkins",
        "user:userid poi:venueid :venuecategoryid category:venuecategory lat:latitude lon:longitude "
        "offset:timezoneoffset time:utctimestamp",
        headed=True,
        utc=True,
        reader=CAFE,
    ),
    Layout("Foursquare global", "checkins", "user:int poi:id time:foursquare offset:minutes"),
    Layout(
        "Foursquare global", "pois", "poi:id lat:degrees lon:degrees category:words region:words", reader=CAFE
    ),
    Layout("Foursquare global", "friends", PAIRS, name="friendship_old", telling=False),
    Layout(
        "Foursquare global",
        "these friendships postdate the check-ins, so they would leak the future",
        PAIRS,
        name="friendship_new",
        telling=False,
    ),
    Layout("Foursquare global", "a list of cities", ":words :degrees :degrees :words :words :words"),
    Layout("Foursquare UbiComp2013", "checkins", "user:int poi:int", name="check.?ins", telling=False),
    Layout("Foursquare UbiComp2013", "pois", "poi:int tags:words"),
    Layout(
        "Foursquare UbiComp2013", "tips are not check-ins", ":int :int :words", name="tips", telling=False
    ),
    Layout(
        "Yelp",
        "pois",
        "poi:businessid name:name lat:latitude lon:longitude region:city category:categories :reviewcount",
        headed=True,
    ),
    Layout("Yelp", "checkins", ":reviewid user:userid poi:businessid time:date", headed=True),
    Layout("Yelp", "reviews stand in for visits; tips do not", ":userid :businessid :complimentcount", True),
    Layout(
        "Yelp",
        "friends",
        "user:userid friend:friends",
        headed=True,
        reader=statement("readers/yelp_friends"),
    ),
    Layout(
        "Yelp", "its check-ins name no user", ":businessid :date", headed=True, name="checkin", telling=False
    ),
    *(
        Layout("CAPRI", "checkins", "user:int poi:int visits:count", name=name, part=part, telling=False)
        for part, name in PARTS.items()
    ),
    Layout("CAPRI", "pois", "poi:int lat:degrees lon:degrees"),
    Layout(
        "CAPRI",
        "pois",
        "poi:int category:int",
        name="categor",
        telling=False,
        reader=statement("readers/capri_categories"),
    ),
    Layout("CAPRI", "friends", PAIRS, name="social", telling=False),
    Layout("CAPRI", "checkins", "user:int poi:int time:epoch", name="check.?ins", telling=False),
    *(
        Layout(
            "LightGCN",
            "checkins",
            "user:int poi:int",
            name=name,
            part=part,
            reader=statement("readers/lightgcn"),
        )
        for part, name in PARTS.items()
    ),
]
