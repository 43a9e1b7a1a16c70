-- One row about the check-ins that this import brought.
WITH grouped AS MATERIALIZED (
    SELECT hour(local_time) AS hour, event, utc_given, count(*) AS rows FROM new_checkins GROUP BY ALL
)
SELECT
    (SELECT list((hour, rows)) FROM (SELECT hour, sum(rows) AS rows FROM grouped WHERE NOT utc_given AND hour NOTNULL GROUP BY hour))
        AS zoneless_by_hour,
    (SELECT sum(rows) FROM grouped WHERE utc_given AND hour IS NULL) AS unplaced,
    (SELECT list((event, rows)) FROM (SELECT event, sum(rows) AS rows FROM grouped WHERE event NOTNULL GROUP BY event))
        AS by_event
