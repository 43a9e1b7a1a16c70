-- The tables of a warehouse file. Columns that readers do not see let a later append redo what was derived.

CREATE TABLE checkins (
    -- Left to choose, DuckDB halves the file and spends a seventh of the import on it.
    seq BIGINT USING COMPRESSION bitpacking,
    user_id VARCHAR USING COMPRESSION uncompressed,
    poi_id VARCHAR USING COMPRESSION uncompressed,
    utc_time TIMESTAMP USING COMPRESSION bitpacking,
    local_time TIMESTAMP USING COMPRESSION bitpacking,
    visits DOUBLE USING COMPRESSION rle,
    part VARCHAR,
    utc_given BOOLEAN USING COMPRESSION rle,
    local_given BOOLEAN USING COMPRESSION rle
);
CREATE TABLE pois (
    poi_id VARCHAR, name VARCHAR, lat DOUBLE, lon DOUBLE, category VARCHAR, category_path VARCHAR,
    tags VARCHAR[] NOT NULL, region VARCHAR, closed BOOLEAN NOT NULL, private BOOLEAN, timezone VARCHAR,
    given_categories VARCHAR[], given_path VARCHAR, given_tags VARCHAR[], listed BOOLEAN,
    labels VARCHAR[]  -- every category and path that rows have given it, since a POI table last did
);
CREATE TABLE friendships (user_id VARCHAR, friend_id VARCHAR);
CREATE TABLE rejected_rows (file VARCHAR, line BIGINT, reason VARCHAR, text VARCHAR);
CREATE TABLE category_paths (category VARCHAR, category_path VARCHAR);
CREATE TABLE timeless_files (digest VARCHAR);
CREATE TABLE about (format INTEGER, facts VARCHAR, habits VARCHAR);
