-- One row: the time of a file's latest check-in.
SELECT max(coalesce(utc_time, local_time)) FROM staged WHERE file = ? AND reason IS NULL
