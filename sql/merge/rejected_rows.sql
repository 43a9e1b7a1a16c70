-- One row per row set aside, unless an earlier import of the same file recorded it.
WITH new AS MATERIALIZED (
    SELECT file AS turn, label AS file, line, reason, text
    FROM (
        FROM given.rejected_rows
        UNION ALL
        SELECT file, line, reason, text FROM repeats WHERE reason <> 'already in the dataset'
    )
    JOIN given.files USING (file)
)
SELECT file, line, reason, text
FROM new
ANTI JOIN (FROM changes.rejected_rows SEMI JOIN new USING (line, reason)) AS stored
    ON stored.line = new.line AND stored.reason = new.reason
    AND coalesce(stored.text = new.text, stored.file = new.file)
ORDER BY turn, line
