-- One staged row per live event, oldest first. In a dataset without times they lose theirs.
INSERT INTO files VALUES (0, getvariable('label'), false, NULL);
INSERT INTO staged BY NAME
SELECT
    0 AS file,
    'checkins' AS kind,
    row_number() OVER (ORDER BY time, user_id, poi_id, is_utc, event) AS line,
    user_id,
    poi_id AS other_id,
    nullif(event, 'visit') AS event,
    CASE WHEN getvariable('timed') AND is_utc THEN make_timestamp(time) END AS utc_time,
    CASE WHEN getvariable('timed') THEN make_timestamp(time + if(is_utc, offset_seconds * 1000000, 0)) END AS local_time,
    rating
FROM live
ORDER BY line
