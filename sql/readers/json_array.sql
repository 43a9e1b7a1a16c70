-- One row per element of a JSON array, on one line.
SELECT json(json)::VARCHAR
FROM read_json_objects($path, format = 'array', compression = 'uncompressed', maximum_object_size = $largest, hive_partitioning = false)
