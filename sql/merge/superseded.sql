-- One row per stored check-in whose time the import changes, and per stored place that it moves, as they were.
CREATE OR REPLACE VIEW retimed AS
SELECT earlier.*
FROM earlier JOIN (FROM written.checkins WHERE replaces IS NOT NULL) AS new USING (seq)
WHERE (earlier.utc_time, earlier.local_time) IS DISTINCT FROM (new.utc_time, new.local_time);

CREATE OR REPLACE VIEW moved AS
SELECT previous.*
FROM previous JOIN (FROM written.pois WHERE replaces IS NOT NULL) AS new USING (poi_id)
WHERE previous.lat <> new.lat OR previous.lon <> new.lon;

CREATE OR REPLACE VIEW new_checkins AS FROM written.checkins WHERE replaces IS NULL;
