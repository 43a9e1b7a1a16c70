-- One row per private place that an erased check-in was at, or that is named after an erased user. That a place is
-- undescribed, or has others who keep it private, is not enough: the catalogue is not theirs.
WITH theirs AS (SELECT DISTINCT poi_id FROM judged_checkins WHERE doomed),
others AS (SELECT DISTINCT poi_id FROM judged_checkins WHERE NOT doomed)
SELECT poi_id FROM hidden SEMI JOIN theirs USING (poi_id)
WHERE rule = 'regular' OR rule <> 'undescribed' AND poi_id NOT IN (FROM others)
UNION
SELECT poi_id FROM hidden JOIN pois USING (poi_id) ANTI JOIN others USING (poi_id), erased
WHERE regexp_matches(user_id, '\D') AND mentions(concat_ws(' ', poi_id, name), user_id)
    AND (rule <> 'undescribed' OR poi_id IN (FROM theirs))
