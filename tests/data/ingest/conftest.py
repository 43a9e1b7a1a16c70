import itertools

import pytest

from poi_assets.data import ingest
from poi_assets.store import warehouse


class Desk:
    """Writes files, adds them to one dataset and queries it."""

    def __init__(self, home, folder):
        self.dataset = home.slot("d")
        self.folders = (folder / f"export{number}" for number in itertools.count())

    def write(self, files):
        """A new folder of files, each given as text or bytes. Text alone is `checkins.csv`."""
        folder = next(self.folders)
        folder.mkdir()
        for name, content in (files if isinstance(files, dict) else {"checkins.csv": files}).items():
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder

    def add(self, files, mode="replace", **options):
        return ingest.add(self.dataset, [self.write(files)], mode=mode, **options)

    def append(self, files, **options):
        return self.add(files, "append", **options)

    def rows(self, query):
        with warehouse.read(self.dataset) as connection:
            return connection.execute(query).fetchall()

    def column(self, query):
        return [value for (value,) in self.rows(query)]

    def visits(self):
        return self.rows("SELECT user_id, poi_id, local_time::VARCHAR FROM checkins ORDER BY seq")

    def content(self):
        """All that the dataset holds, but for which import brought it."""
        queries = ("SELECT * EXCLUDE (import_id) FROM checkins", "FROM pois", "FROM friendships")
        return [self.rows(f"{query} ORDER BY ALL") for query in queries]

    def files(self):
        """The bytes of each file in the dataset's folder."""
        return {path: path.read_bytes() for path in self.dataset.root.rglob("*") if path.is_file()}


@pytest.fixture
def desk(home, tmp_path):
    return Desk(home, tmp_path)
