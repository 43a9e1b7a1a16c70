-- One row per check-in, with numbers for ids. `instant` orders them: UTC if every timed row has it.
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
    visits::FLOAT AS visits,
    (CASE part WHEN 'test' THEN 2 WHEN 'validation' THEN 1 ELSE 0 END)::TINYINT AS given
FROM checkins
JOIN people USING (user_id)
JOIN places USING (poi_id)
