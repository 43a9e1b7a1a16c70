-- One row per row of a part of `given`, with the time that its file did not give worked out.
CREATE MACRO timed(checkins) AS TABLE
SELECT
    given.* REPLACE (
        coalesce(utc_time, utc_from(local_time, zone)) AS utc_time,
        coalesce(local_time, local_from(utc_time, zone)) AS local_time
    ),
    given.utc_time IS NOT NULL AS utc_given,
    given.local_time IS NOT NULL AS local_given
FROM query_table(checkins) AS given LEFT JOIN clocks USING (poi_id)
