-- The working tables of one import.

CREATE TABLE files (file INTEGER, label VARCHAR, kind VARCHAR, lists BOOLEAN, digest VARCHAR);
-- `other_id` is a POI or a friend. `about` packs a place's cells. An empty row's reason is ''.
CREATE TABLE staged (
    file INTEGER, line BIGINT, user_id VARCHAR, other_id VARCHAR, utc_time TIMESTAMP, local_time TIMESTAMP,
    visits DOUBLE, part VARCHAR, about VARCHAR, reason VARCHAR, text VARCHAR
);
CREATE TABLE new_paths (category VARCHAR, category_path VARCHAR);
CREATE TABLE erased (user_id VARCHAR);
