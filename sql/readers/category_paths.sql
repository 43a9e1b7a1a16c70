-- One row per category that a table gives the path of.
INSERT INTO new_paths
SELECT tidy(category), array_to_string(terms(category_path, '>'), '>') AS path
FROM fields
WHERE fault IS NULL AND tidy(category) IS NOT NULL AND path <> ''
