-- One row per place whose time zone must be looked up, since its position is new.
SELECT places.poi_id, position.lat, position.lon
FROM places LEFT JOIN previous USING (poi_id)
WHERE position IS NOT NULL AND (position.lat = previous.lat AND position.lon = previous.lon) IS NOT TRUE
