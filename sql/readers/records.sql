-- One row per record of a delimited file that Python has parsed.
CREATE OR REPLACE TEMP VIEW source AS FROM read_parquet(getvariable('path'), hive_partitioning = false)
