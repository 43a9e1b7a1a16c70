-- One row per key that the objects of a JSON Lines file have.
SELECT DISTINCT unnest(keys) AS key
FROM (SELECT DISTINCT try(json_keys(text)) AS keys FROM records)
ORDER BY key
LIMIT 1000
