"""From check-in files as people have them to a dataset's warehouse.

`text`, `dialect` and `tables` turn a file into rows of text. `layouts`, `recognise`, `roles` and `sources`
say what the rows mean. `staging` reads them into values, and `build` merges those into a new warehouse.
"""

from poi_assets.data.ingest.adding import add
from poi_assets.data.ingest.erasing import erase_forgotten, holds_forgotten, known_users
from poi_assets.data.ingest.summary import Summary
from poi_assets.data.ingest.tables import read_table

__all__ = ["Summary", "add", "erase_forgotten", "holds_forgotten", "known_users", "read_table"]
