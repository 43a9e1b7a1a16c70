-- The working tables of one import.

CREATE TABLE files (file INTEGER, label VARCHAR, kind VARCHAR, lists BOOLEAN, digest VARCHAR);
-- `other_id` is a POI or a friend. `about` packs a place's cells. An empty row's reason is ''.
CREATE TABLE staged (
    file INTEGER, line BIGINT, user_id VARCHAR, other_id VARCHAR, utc_time TIMESTAMP, local_time TIMESTAMP,
    visits DOUBLE, part VARCHAR, about VARCHAR, reason VARCHAR, text VARCHAR
);
CREATE TABLE new_paths (category VARCHAR, category_path VARCHAR);
CREATE TABLE erased (user_id VARCHAR);
CREATE TABLE erased_places (poi_id VARCHAR);

-- Whether an id stands in a text as a whole word: "al" is not in "Town Hall".
CREATE MACRO mentions(text, id) AS CASE
    WHEN contains(text, id) THEN regexp_matches(text, '(^|[^\pL\pN])' || regexp_escape(id) || '($|[^\pL\pN])')
    ELSE false
END;
