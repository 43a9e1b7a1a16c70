-- One row per event that has a weight, with numbers for ids. `instant` orders them: UTC if every timed row has
-- it. A visit has `visits`; any other event has `interest`, which is negative for a dislike.
CREATE TEMP TABLE kept AS
SELECT
    seq,
    person,
    place,
    epoch_us(local_time) // 1000000 AS time,
    epoch_us(CASE
        WHEN (SELECT bool_or(utc_time IS NULL AND local_time IS NOT NULL) FROM checkins)
        THEN coalesce(local_time, utc_time)
        ELSE utc_time
    END) AS instant,
    if(is_visit, visits * weight, 0)::FLOAT AS visits,
    if(is_visit, 0, weight)::FLOAT AS interest,
    ((rating - ($scale::DOUBLE[])[1]) / (($scale::DOUBLE[])[2] - ($scale::DOUBLE[])[1]))::FLOAT AS rating,
    if(trajectory IS NULL, NULL, hash(trajectory) >> 34)::INTEGER AS trajectory,
    (CASE part WHEN 'test' THEN 2 WHEN 'validation' THEN 1 ELSE 0 END)::TINYINT AS given
FROM checkins
JOIN (FROM event_weights WHERE weight <> 0) USING (event)
JOIN people USING (user_id)
JOIN places USING (poi_id)
