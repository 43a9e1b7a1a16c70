-- What `privacy/rules` reads: the places that the filters left, and the check-ins that a fit sees, by number.
CREATE TEMP VIEW judged_places AS SELECT pois.* REPLACE (place AS poi_id) FROM pois JOIN places USING (poi_id);
CREATE TEMP VIEW judged_visits AS
SELECT seq, person AS user_id, place AS poi_id, time // 86400 AS day, visits FROM parted
WHERE visits > 0 AND part <= getvariable('seen')
