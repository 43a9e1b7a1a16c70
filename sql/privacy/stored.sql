-- What `privacy/rules` reads, as a warehouse holds it.
CREATE OR REPLACE TEMP VIEW judged_places AS FROM pois;
CREATE OR REPLACE TEMP VIEW judged_visits AS
SELECT seq, user_id, poi_id, coalesce(local_time, utc_time)::DATE AS day, visits FROM checkins WHERE event = 'visit'
