-- One row if any staged check-in may be from before the retention limit.
SELECT 1 FROM staged WHERE reason IS NULL AND coalesce(local_time, utc_time) < $before::DATE + 1 LIMIT 1
