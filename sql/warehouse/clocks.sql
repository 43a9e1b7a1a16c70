-- One row per place, with the zone of its clocks: its own, or without a position the one nearly all others share.
CREATE TABLE clocks AS
WITH usual AS (
    SELECT timezone FROM draft.pois
    WHERE timezone IS NOT NULL
    GROUP BY timezone
    HAVING count(*) >= 0.95 * (SELECT count(timezone) FROM draft.pois)
)
SELECT poi_id, coalesce(timezone, (FROM usual)) AS zone FROM draft.pois
