-- One row per line of a JSON Lines file, with its values as cells.
CREATE OR REPLACE TEMP VIEW source AS
SELECT line, text, cells, if(cells IS NULL, 'not valid JSON', NULL) AS fault, false AS unfinished
FROM (SELECT *, try(json_extract_string(text, getvariable('pointers'))) AS cells FROM records)
