-- The tables of one import, from a warehouse of format 1, which is attached as `released`.
CREATE SCHEMA upgraded;

CREATE VIEW upgraded.files AS
SELECT (row_number() OVER (ORDER BY first, digest) - 1)::INTEGER AS file, label, digest
FROM (
    SELECT file AS label, NULL AS digest, min(rowid) AS first FROM released.rejected_rows GROUP BY file
    UNION ALL
    SELECT '', digest, NULL FROM released.timeless_files
);

CREATE VIEW upgraded.checkins AS
SELECT
    -1 AS file, seq + 1 AS line, user_id, poi_id, NULL::VARCHAR AS event,
    if(utc_given, utc_time, NULL) AS utc_time, if(local_given, local_time, NULL) AS local_time,
    visits, part, NULL::DOUBLE AS rating, NULL::VARCHAR AS text, NULL::VARCHAR AS trajectory
FROM released.checkins
ORDER BY seq;

-- Format 1 stored `closed` and `private` as false where nothing was said, and only a place's winning categories.
CREATE VIEW upgraded.descriptions AS
SELECT
    0 AS file, poi_id, listed, false AS bare, 1::BIGINT AS votes, rowid AS first_row,
    if(lat IS NULL, NULL, {'lat': lat, 'lon': lon}) AS position,
    name,
    if(category IS NULL, NULL, {'categories': given_categories, 'path': given_path}) AS kinds,
    nullif(sorted_set(list_append(given_categories, given_path)), []) AS labels,
    nullif(given_tags, []) AS tags,
    region,
    nullif(closed, false) AS closed,
    nullif(private, false) AS private,
    NULL::VARCHAR AS text, NULL::VARCHAR AS hours, NULL::VARCHAR AS brand, NULL::BOOLEAN AS recommendable
FROM released.pois;

CREATE VIEW upgraded.friendships AS FROM released.friendships;
CREATE VIEW upgraded.category_paths AS FROM released.category_paths;

CREATE VIEW upgraded.rejected_rows AS
SELECT files.file, line, reason, text FROM released.rejected_rows AS rejected JOIN upgraded.files ON label = rejected.file;
