-- One row per forgotten user who occurs in the import or is still in the warehouse.
INSERT INTO erased
SELECT user_id
FROM (
    SELECT user_id FROM staged
    UNION SELECT other_id FROM staged SEMI JOIN (FROM files WHERE kind = 'friends') USING (file)
    UNION SELECT user_id FROM stored_ids
)
WHERE sha256($salt || user_id) IN (SELECT unnest($digests))
