-- One row: how many check-ins no model could use.
SELECT count(*)
FROM checkins
LEFT JOIN (SELECT poi_id, true AS listed FROM pois) USING (poi_id)
WHERE user_id IS NULL OR listed IS NULL OR NOT coalesce(visits > 0 AND isfinite(visits), false)
