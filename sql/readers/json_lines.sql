-- One row per line of a JSON Lines file, with its values as cells. `read_json` would skip a broken line unseen.
CREATE OR REPLACE TEMP VIEW source AS
SELECT row_number() OVER () AS line, raw, cells, if(cells IS NULL, 'not valid JSON', NULL) AS fault
FROM (
    SELECT raw, try(json_extract_string(raw, getvariable('pointers'))) AS cells
    FROM read_csv(
        getvariable('path'),
        auto_detect = false, compression = 'none', hive_partitioning = false, header = false,
        columns = {'raw': 'VARCHAR'}, delim = chr(31), quote = '', escape = '',
        max_line_size = getvariable('longest') + 500_000
    )
)
