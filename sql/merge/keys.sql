-- One row per timed check-in of the import, and per stored one of about that time, with a key that its copies share.
SET VARIABLE span = (
    SELECT [min(moment) - INTERVAL 1 DAY, max(moment) + INTERVAL 1 DAY]
    FROM (SELECT coalesce(utc_time, local_time) AS moment FROM given.checkins)
);

CREATE OR REPLACE VIEW nearby AS
SELECT *, rough_key(user_id, poi_id, coalesce(utc_time, local_time)) AS key
FROM (
    FROM latest_checkins WHERE utc_time BETWEEN getvariable('span')[1] AND getvariable('span')[2]
    UNION ALL
    FROM latest_checkins WHERE utc_time IS NULL AND local_time BETWEEN getvariable('span')[1] AND getvariable('span')[2]
);
CREATE OR REPLACE VIEW arriving AS
SELECT *, rough_key(user_id, poi_id, coalesce(utc_time, local_time)) AS key
FROM given.checkins
WHERE coalesce(utc_time, local_time) IS NOT NULL;

SELECT key FROM arriving UNION ALL SELECT key FROM nearby
