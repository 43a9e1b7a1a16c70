-- Marks each staged check-in from before the retention limit.
UPDATE staged SET reason = 'before the retention limit'
FROM clocks
WHERE poi_id = other_id AND kind = 'checkins' AND reason IS NULL AND expired(utc_time, local_time, zone, $before)
