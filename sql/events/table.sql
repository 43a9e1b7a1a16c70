-- SQLite. One row per event that is in no import yet. `time` is in microseconds since 1970: in UTC if `is_utc`,
-- else on the local clock. `batch` names the import that is being made of it.
CREATE TABLE events (
    user_id TEXT, poi_id TEXT, time INTEGER, is_utc INTEGER, event TEXT,
    offset_seconds INTEGER, rating REAL, batch TEXT,
    PRIMARY KEY (user_id, poi_id, time, is_utc, event)
) WITHOUT ROWID;
PRAGMA journal_mode = WAL;
