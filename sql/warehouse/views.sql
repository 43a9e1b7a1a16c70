-- What readers see: one row per event, place, friendship, rejected row and import.
CREATE SCHEMA warehouse;

-- A rating off the dataset's scale is no rating, and one below its middle makes a visit a dislike.
CREATE VIEW warehouse.checkins AS
SELECT
    seq, user_id, poi_id, utc_time, local_time, coalesce(visits, 1) AS visits, part, import_id,
    coalesce(event, if(rating < list_avg(getvariable('scale')), 'dislike', 'visit')) AS event,
    rating, text, trajectory
FROM (
    SELECT * REPLACE (if(rating BETWEEN getvariable('scale')[1] AND getvariable('scale')[2], rating, NULL) AS rating)
    FROM latest_checkins
);
CREATE VIEW checkins AS FROM warehouse.checkins;

CREATE VIEW warehouse.pois AS
SELECT
    poi_id, name, lat, lon, category, category_path, tags, region, closed IS TRUE AS closed, timezone, labels,
    private IS TRUE AS private, private IS FALSE AS declared_public, given_tags IS NOT NULL AS tagged,
    text, hours, brand, recommendable
FROM latest_pois;
CREATE VIEW pois AS FROM warehouse.pois;

CREATE VIEW friendships AS FROM changes.friendships;
CREATE VIEW rejected_rows AS FROM changes.rejected_rows;

CREATE VIEW imports AS
SELECT unnest(from_json(getvariable('imports'), '[{
    "import_id": "INTEGER", "source": "VARCHAR", "imported_at": "TIMESTAMP", "kept": "BIGINT",
    "corrected": "BIGINT", "set_aside": "BIGINT", "places": "BIGINT", "friendships": "BIGINT"
}]'), recursive := true);
