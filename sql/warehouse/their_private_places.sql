-- One row per private place that an erased user has been to or is named in. That a place is undescribed, or
-- has others who keep it private, is not enough: the catalogue is not theirs.
WITH theirs AS (SELECT DISTINCT poi_id FROM checkins SEMI JOIN erased USING (user_id)),
others AS (SELECT DISTINCT poi_id FROM checkins ANTI JOIN erased USING (user_id))
SELECT poi_id FROM hidden SEMI JOIN theirs USING (poi_id)
WHERE rule = 'regular' OR rule <> 'undescribed' AND poi_id NOT IN (FROM others)
UNION
SELECT poi_id FROM hidden JOIN pois USING (poi_id) ANTI JOIN others USING (poi_id), erased
WHERE regexp_matches(user_id, '\D') AND mentions(concat_ws(' ', poi_id, name), user_id)
    AND (rule <> 'undescribed' OR poi_id IN (FROM theirs))
