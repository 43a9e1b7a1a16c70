-- Removes each description of a place that went with an erasure, unless someone else has been there.
WITH homes AS MATERIALIZED (SELECT DISTINCT poi_id FROM described WHERE among(poi_id, $salt, $digests))
DELETE FROM described
WHERE poi_id IN (
    FROM homes
    EXCEPT SELECT poi_id FROM described WHERE NOT listed
    EXCEPT SELECT poi_id FROM changes.checkins SEMI JOIN homes USING (poi_id)
)
