-- One row per place that goes with the erased check-ins: no other is there, and either it was private through
-- them or only they told of it.
CREATE TABLE theirs_alone AS
SELECT poi_id FROM given.descriptions GROUP BY poi_id HAVING NOT bool_or(listed) OR among(poi_id, $salt, $digests)
EXCEPT
SELECT poi_id FROM judged_checkins WHERE NOT doomed
