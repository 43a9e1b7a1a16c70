-- One row: a file's rows, how many cannot be read, the commonest reason and its first line.
SELECT
    coalesce(sum(rows), 0),
    coalesce(sum(rows) FILTER (bad), 0),
    arg_max(reason, rows) FILTER (bad),
    arg_max(line, rows) FILTER (bad)
FROM (
    SELECT
        reason,
        reason NOT IN ('own friend', 'repeats the header') AS bad,
        count(*) AS rows,
        min(line) AS line
    FROM numbered
    WHERE file = ? AND reason IS DISTINCT FROM ''
    GROUP BY reason
)
