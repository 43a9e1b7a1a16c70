-- One row for each of the last twelve months that have check-ins.
SELECT strftime(month, '%Y-%m') AS month, checkins
FROM (SELECT date_trunc('month', coalesce(local_time, utc_time)) AS month, count(*) AS checkins FROM checkins GROUP BY 1)
ORDER BY 1 DESC
LIMIT 12
