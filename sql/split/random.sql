-- One row per check-in: a share of the user-POI pairs is test (2), and another validation (1).
CREATE TEMP TABLE parted AS
SELECT * EXCLUDE (lot), (lot >= $validation_from)::TINYINT + (lot >= $test_from)::TINYINT AS part
FROM (
    SELECT kept.*, draw($seed, user_id, poi_id) AS lot
    FROM kept
    JOIN people USING (person)
    JOIN places USING (place)
)
