-- The tables of `changes/`, empty. A row is what one import added, or its new version of an earlier row.
-- `version` is that import, and `replaces` is the version that the row supersedes.
DROP SCHEMA IF EXISTS changes CASCADE;
CREATE SCHEMA changes;

-- `visits` is NULL where no file gave it, and `event` is NULL for a visit.
CREATE TABLE changes.checkins (
    seq BIGINT, import_id INTEGER, user_id VARCHAR, poi_id VARCHAR, event VARCHAR,
    utc_time TIMESTAMP, local_time TIMESTAMP, utc_given BOOLEAN, local_given BOOLEAN,
    visits DOUBLE, part VARCHAR, rating DOUBLE, text VARCHAR, trajectory VARCHAR, version INTEGER, replaces INTEGER
);
CREATE TABLE changes.pois (
    poi_id VARCHAR, name VARCHAR, lat DOUBLE, lon DOUBLE, category VARCHAR, category_path VARCHAR,
    tags VARCHAR[], region VARCHAR, closed BOOLEAN, private BOOLEAN, timezone VARCHAR,
    labels VARCHAR[],  -- every category and path that rows have given it, since a POI table last did
    text VARCHAR, hours VARCHAR, brand VARCHAR, recommendable BOOLEAN,
    given_categories VARCHAR[], given_path VARCHAR, given_tags VARCHAR[],
    former_labels VARCHAR[],  -- those that a POI table has since replaced
    listed_fields VARCHAR[],  -- the fields that a POI table has set
    version INTEGER, replaces INTEGER
);
CREATE TABLE changes.claims (seq BIGINT, sign INTEGER);  -- 1 when a live event brings a check-in, -1 once a file does
CREATE TABLE changes.friendships (user_id VARCHAR, friend_id VARCHAR);
CREATE TABLE changes.users (user_id VARCHAR);
CREATE TABLE changes.rejected_rows (file VARCHAR, line BIGINT, reason VARCHAR, text VARCHAR);
CREATE TABLE changes.category_paths (category VARCHAR, category_path VARCHAR, version INTEGER);
CREATE TABLE changes.timeless_files (digest VARCHAR);
