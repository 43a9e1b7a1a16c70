-- One row per file and fate: how many of its rows were kept (no reason) or set aside.
SELECT file, reason, sum(rows)::BIGINT
FROM (
    SELECT file, reason, count(*) AS rows FROM staged GROUP BY ALL
    UNION ALL
    SELECT file, reason, count(*) FROM repeats GROUP BY ALL
    UNION ALL
    SELECT file, NULL, -count(*) FROM repeats GROUP BY file
)
WHERE reason IS DISTINCT FROM ''
GROUP BY ALL
ORDER BY ALL
