-- One row per check-in, in the dataset's own part. Where it has no validation (1), a share of train is.
CREATE TEMP TABLE parted AS
SELECT
    kept.*,
    (CASE WHEN given = 0 AND $carve THEN (draw($seed, user_id, poi_id) < $validation)::TINYINT ELSE given END) AS part
FROM kept
JOIN people USING (person)
JOIN places USING (place)
