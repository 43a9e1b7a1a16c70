-- One row: how many cells a table of numbers has, and the largest in its first two columns.
SELECT sum(list_count(cells)), max(try_cast(cells[1] AS DOUBLE)), max(try_cast(cells[2] AS DOUBLE)) FROM source
