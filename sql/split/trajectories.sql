-- One row per event: by one clock, the first share is train (0), the next validation (1), the rest test (2).
-- A visit that is alone in its trajectory is left out.
CREATE TEMP TABLE parted AS
WITH cuts AS (SELECT quantile_disc(instant, [$validation_from::DOUBLE, $test_from::DOUBLE]) AS cut FROM kept)
SELECT kept.*, (CASE WHEN instant > cut[2] THEN 2 WHEN instant > cut[1] THEN 1 ELSE 0 END)::TINYINT AS part
FROM kept, cuts
WINDOW own AS (PARTITION BY person, visits > 0 ORDER BY instant NULLS FIRST, seq)
QUALIFY visits = 0
    OR coalesce(trajectory = lag(trajectory) OVER own, time - lag(time) OVER own <= $gap)
    OR coalesce(trajectory = lead(trajectory) OVER own, lead(time) OVER own - time <= $gap)
