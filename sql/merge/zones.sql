-- One row per time zone, with how many more places lie in it after this import.
CREATE OR REPLACE TABLE zones AS
SELECT poi_id, coalesce(looked_up.timezone, previous.timezone) AS timezone
FROM places LEFT JOIN looked_up USING (poi_id) LEFT JOIN previous USING (poi_id);

SELECT timezone, sum(change)::BIGINT AS places
FROM (SELECT timezone, 1 AS change FROM zones UNION ALL SELECT timezone, -1 FROM previous)
WHERE timezone IS NOT NULL
GROUP BY timezone
HAVING places <> 0
ORDER BY timezone
