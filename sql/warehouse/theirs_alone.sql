-- One row per stored place that goes with an erased user: nobody else went there, and either no POI table
-- lists it or it is named after them.
CREATE TABLE theirs_alone AS
SELECT poi_id
FROM warehouse.pois, erased
WHERE (NOT listed OR regexp_matches(user_id, '\D') AND contains(concat_ws(' ', poi_id, name), user_id))
    AND poi_id NOT IN (SELECT DISTINCT poi_id FROM warehouse.checkins ANTI JOIN erased USING (user_id))
