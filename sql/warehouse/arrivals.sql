-- One row about the check-ins that this import brought.
SELECT
    min(first_time) AS first_time,
    max(last_time) AS last_time,
    (
        SELECT [min(lat), min(lon), max(lat), max(lon)]
        FROM draft.pois
        WHERE poi_id IN (SELECT poi_id FROM described WHERE NOT listed)
    ) AS extent,
    list((hour, zoneless)) FILTER (hour IS NOT NULL) AS zoneless_by_hour,
    sum(in_utc) FILTER (hour IS NULL) AS unplaced
FROM (
    SELECT
        hour(local_time) AS hour,
        sum((NOT utc_given)::INTEGER) AS zoneless,
        sum(utc_given::INTEGER) AS in_utc,
        min(coalesce(local_time, utc_time)) AS first_time,
        max(coalesce(local_time, utc_time)) AS last_time
    FROM draft.checkins
    WHERE seq >= $first
    GROUP BY hour
)
