-- Marks each staged row of a file without times that holds just what an earlier one held.
UPDATE staged SET reason = 'already in the dataset'
WHERE reason IS NULL AND file IN (
    SELECT file FROM files
    WHERE digest IS NOT NULL
    QUALIFY file > min(file) OVER (PARTITION BY digest) OR digest IN (FROM warehouse.timeless_files)
)
