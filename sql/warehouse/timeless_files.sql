-- One row per file without times that has been imported.
INSERT INTO draft.timeless_files
FROM warehouse.timeless_files UNION SELECT digest FROM files WHERE digest IS NOT NULL
