-- One row if any check-in or place has text.
SELECT 1 FROM checkins WHERE text IS NOT NULL UNION ALL SELECT 1 FROM pois WHERE text IS NOT NULL LIMIT 1
