-- One row per check-in: a fifth of the user-POI pairs are test (2), and a tenth of the rest validation (1).
CREATE TEMP TABLE parted AS
SELECT * EXCLUDE (lot), (lot >= 0.72)::TINYINT + (lot >= 0.8)::TINYINT AS part
FROM (
    SELECT kept.*, draw($seed, user_id, poi_id) AS lot
    FROM kept
    JOIN people USING (person)
    JOIN places USING (place)
)
