-- One row per check-in, all of them train (0).
CREATE TEMP VIEW parted AS SELECT *, 0::TINYINT AS part FROM kept
