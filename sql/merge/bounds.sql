-- One row: the time span and the extent of some check-ins and places.
SELECT first_time, last_time, if(south IS NULL, NULL, [south, west, north, east]) AS extent
FROM (
    SELECT min(coalesce(local_time, utc_time)) AS first_time, max(coalesce(local_time, utc_time)) AS last_time
    FROM query_table($checkins)
), (
    SELECT min(lat) AS south, min(lon) AS west, max(lat) AS north, max(lon) AS east FROM query_table($pois)
)
