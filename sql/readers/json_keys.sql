-- One row per key that the objects of a JSON Lines file have.
SELECT DISTINCT unnest(keys) AS key
FROM (SELECT DISTINCT try(json_keys(raw)) AS keys FROM source)
ORDER BY key
LIMIT 1000
