-- One row per check-in, stored or new, with both its times. Stored ones come first and have no file.
CREATE TABLE timed AS
WITH given AS (
    SELECT seq AS place, NULL::INTEGER AS file, NULL::BIGINT AS line, user_id, poi_id,
        if(utc_given, utc_time, NULL) AS utc_time, if(local_given, local_time, NULL) AS local_time, visits, part
    FROM warehouse.checkins ANTI JOIN erased USING (user_id)
    UNION ALL
    SELECT $stored + rowid, file, line, user_id, other_id, utc_time, local_time, visits, part
    FROM staged
    WHERE reason IS NULL AND file IN (SELECT file FROM files WHERE kind = 'checkins')
)
SELECT
    given.* REPLACE (
        coalesce(utc_time, utc_from(local_time, zone)) AS utc_time,
        coalesce(local_time, local_from(utc_time, zone)) AS local_time
    ),
    given.utc_time IS NOT NULL AS utc_given,
    given.local_time IS NOT NULL AS local_given
FROM given LEFT JOIN clocks USING (poi_id)
