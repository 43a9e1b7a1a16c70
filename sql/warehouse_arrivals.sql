-- One row about the check-ins that this import brought.
WITH arrived AS (
    SELECT
        poi_id,
        hour(local_time) AS hour,
        count(*) AS checkins,
        count(*) FILTER (NOT utc_given AND local_given) AS zoneless,
        count(*) FILTER (utc_given AND local_time IS NULL) AS unplaced,
        min(coalesce(local_time, utc_time)) AS first_time,
        max(coalesce(local_time, utc_time)) AS last_time
    FROM draft.checkins
    WHERE seq >= $first
    GROUP BY GROUPING SETS ((poi_id), (hour))
)
SELECT
    coalesce(sum(checkins) FILTER (poi_id IS NULL), 0) AS kept,
    min(first_time) AS first_time,
    max(last_time) AS last_time,
    [min(lat), min(lon), max(lat), max(lon)] AS extent,
    list((hour, zoneless)) FILTER (hour IS NOT NULL) AS zoneless_by_hour,
    sum(unplaced) FILTER (poi_id IS NULL) AS unplaced
FROM arrived LEFT JOIN draft.pois USING (poi_id)
