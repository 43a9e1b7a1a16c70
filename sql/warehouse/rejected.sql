-- One row per row set aside, unless an earlier import of the same file recorded it.
-- A broken row cannot be matched to a hash, so once anyone is forgotten its text is not kept.
INSERT INTO draft.rejected_rows
WITH shown AS (SELECT pair[1] AS label, pair[2] AS name FROM unnest($shown::VARCHAR[][]) AS names(pair)),
new AS (
    SELECT file, line, reason, if($anyone_forgotten, NULL, text) AS text
    FROM staged
    WHERE reason NOT IN ('', 'already in the dataset', 'forgotten user')
    UNION ALL
    SELECT file, line, reason, text FROM repeats WHERE reason <> 'already in the dataset'
),
stored AS (
    SELECT rowid AS place, * REPLACE (
        CASE WHEN NOT EXISTS (FROM erased WHERE mentions(text, user_id)) THEN text END AS text
    )
    FROM warehouse.rejected_rows
)
SELECT file, line, reason, text FROM (
    SELECT -1 AS turn, place, name AS file, line, reason, text FROM stored JOIN shown ON label = file
    UNION ALL
    SELECT new.file, new.line, name, new.line, new.reason, new.text
    FROM new JOIN files USING (file) JOIN shown USING (label)
    ANTI JOIN stored ON stored.line = new.line AND stored.reason = new.reason
        AND coalesce(stored.text = new.text, stored.file = name)
)
ORDER BY turn, place
