-- One row per new file of check-ins without times.
SELECT digest FROM given.files WHERE digest IS NOT NULL EXCEPT FROM changes.timeless_files
