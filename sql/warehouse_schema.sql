-- The tables of a warehouse file. Columns that readers do not see let a later append redo what was derived.

CREATE TABLE checkins (
    seq BIGINT, user_id VARCHAR, poi_id VARCHAR, utc_time TIMESTAMP, local_time TIMESTAMP,
    visits DOUBLE, part VARCHAR,
    utc_given BOOLEAN, local_given BOOLEAN
);
CREATE TABLE pois (
    poi_id VARCHAR, name VARCHAR, lat DOUBLE, lon DOUBLE, category VARCHAR, category_path VARCHAR,
    tags VARCHAR[] NOT NULL, region VARCHAR, closed BOOLEAN NOT NULL, private BOOLEAN NOT NULL, timezone VARCHAR,
    given_categories VARCHAR[], given_path VARCHAR, given_tags VARCHAR[], listed BOOLEAN
);
CREATE TABLE friendships (user_id VARCHAR, friend_id VARCHAR);
CREATE TABLE rejected_rows (file VARCHAR, line BIGINT, reason VARCHAR, text VARCHAR);
CREATE TABLE category_paths (category VARCHAR, category_path VARCHAR);
CREATE TABLE timeless_files (digest VARCHAR);
CREATE TABLE about (format INTEGER, facts VARCHAR, habits VARCHAR);
