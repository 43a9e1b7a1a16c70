-- One row per check-in that some imports brought or corrected, with its local time in seconds.
SELECT user_id, poi_id, epoch_us(local_time) // 1000000 AS time, event
FROM checkins
WHERE import_id IN (SELECT unnest($imports::INTEGER[]))
ORDER BY user_id, seq
