-- One row per place whose check-ins this import may time: the zone of its clocks, and whether that has changed.
-- A place without a position takes the usual zone.
CREATE OR REPLACE TABLE clocks AS
SELECT
    poi_id,
    coalesce(zones.timezone, $usual) AS zone,
    previous.poi_id IS NOT NULL AND zone IS DISTINCT FROM coalesce(previous.timezone, $usual_before) AS rezoned
FROM zones LEFT JOIN previous USING (poi_id)
UNION ALL
SELECT poi_id, $usual, true
FROM latest_pois ANTI JOIN zones USING (poi_id)
WHERE timezone IS NULL AND $usual::VARCHAR IS DISTINCT FROM $usual_before::VARCHAR
