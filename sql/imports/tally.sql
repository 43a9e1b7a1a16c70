-- One row per file and fate: how many of its rows were kept (no reason), corrected a stored one, or were set aside.
SELECT file, reason, sum(rows)::BIGINT
FROM (
    SELECT file, reason, count(*) AS rows FROM staged GROUP BY ALL
    UNION ALL
    SELECT file, if(seq IN (SELECT seq FROM written.checkins WHERE replaces NOTNULL AND import_id = version), 'corrected', reason), count(*)
    FROM repeats
    GROUP BY ALL
    UNION ALL
    SELECT file, NULL, -count(*) FROM repeats GROUP BY file
)
WHERE reason IS DISTINCT FROM ''
GROUP BY ALL
ORDER BY ALL
