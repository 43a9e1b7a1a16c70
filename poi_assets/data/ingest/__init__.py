"""From check-in data as people have it to a dataset's imports.

`inputs` fetches the files, and `formats` opens each as rows of text. `layouts`, `recognise`, `roles` and
`sources` say what the rows mean. `staging` reads them into values, and `adding` stores those as an import.
"""

from poi_assets.data.ingest.adding import add, run_queries
from poi_assets.data.ingest.erasing import erase_forgotten, holds_forgotten, known_users, limit_retention
from poi_assets.data.ingest.formats import read_table
from poi_assets.data.ingest.history import drop_queries, rebuild, undo
from poi_assets.data.ingest.live_events import import_events
from poi_assets.data.ingest.personal_data import export_user
from poi_assets.data.ingest.summary import Summary

__all__ = [
    "Summary",
    "add",
    "drop_queries",
    "erase_forgotten",
    "export_user",
    "holds_forgotten",
    "import_events",
    "known_users",
    "limit_retention",
    "read_table",
    "rebuild",
    "run_queries",
    "undo",
]
