-- One row per category that the import places in a hierarchy.
SELECT *, $import_id::INTEGER AS version FROM given.category_paths
