-- One row per check-in that is kept, numbered in the order of the files.
INSERT INTO draft.checkins
SELECT row_number() OVER (ORDER BY place) - 1 AS seq,
    user_id, poi_id, utc_time, local_time, visits, part, utc_given, local_given
FROM timed ANTI JOIN repeats USING (place)
