-- One row per check-in of the imports in view, and whether it is a forgotten user's or has expired.
CREATE OR REPLACE TABLE stored_clocks AS SELECT poi_id, coalesce(timezone, getvariable('usual_zone')) AS zone FROM latest_pois;

CREATE OR REPLACE VIEW judged_checkins AS
SELECT
    checkins.*,
    expired(utc_time, local_time, zone, getvariable('before')) AS is_expired,
    is_expired OR user_id IN (FROM erased) AS doomed
FROM given.checkins LEFT JOIN stored_clocks USING (poi_id)
