-- One row per row of a Parquet file or DuckDB table, which has a number but no line of text.
CREATE OR REPLACE TEMP VIEW source AS
SELECT row_number() OVER () AS line, NULL::VARCHAR AS raw, cells, NULL::VARCHAR AS fault FROM typed
