-- One row per line of a delimited file. An empty cell is '', and those that a short row lacks are NULL.
CREATE OR REPLACE TEMP VIEW source AS
SELECT
    getvariable('skip') + row_number() OVER () AS line,
    NULL::VARCHAR AS raw,
    list_value(*COLUMNS(*)) AS cells,
    NULL::VARCHAR AS fault
FROM read_csv(
    getvariable('path'),
    auto_detect = false, compression = 'none', hive_partitioning = false, header = false,
    skip = getvariable('skip'), columns = getvariable('columns'), delim = getvariable('delimiter'),
    quote = '"', escape = '"', strict_mode = getvariable('quoted'),
    null_padding = true, nullstr = chr(30), max_line_size = getvariable('longest') + 500_000
)
