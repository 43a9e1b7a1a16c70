-- The working tables of one import.

CREATE TYPE table_kind AS ENUM ('checkins', 'pois', 'friends');
CREATE TABLE files (file INTEGER, label VARCHAR, lists BOOLEAN, digest VARCHAR);
-- `other_id` is a POI or a friend. `about` packs a place's cells. An empty row's reason is ''.
-- `line` is NULL for a file whose rows stand on consecutive lines: `numbered` works it out.
CREATE TABLE staged (
    file INTEGER, kind table_kind, line BIGINT, user_id VARCHAR, other_id VARCHAR, event VARCHAR,
    utc_time TIMESTAMP, local_time TIMESTAMP, visits DOUBLE, part VARCHAR, rating DOUBLE, text VARCHAR,
    trajectory VARCHAR, about VARCHAR, reason VARCHAR, raw VARCHAR
);
CREATE TABLE new_paths (category VARCHAR, category_path VARCHAR);

SET VARIABLE line_shifts = []::BIGINT[];
CREATE VIEW numbered AS
SELECT * REPLACE (coalesce(line, rowid + getvariable('line_shifts')[file + 1]) AS line) FROM staged;
