-- One row per rejected row in which a user's id fills a cell. The id could stand in someone else's row too, say as a
-- number, so the text is given only where the row names no other user.
WITH cells AS (
    SELECT *, regexp_split_to_array(text, ' *[,;|\t"] *') AS cells FROM rejected_rows WHERE contains(text, $user)
),
others AS (
    SELECT DISTINCT text FROM (SELECT text, unnest(cells) AS user_id FROM cells) SEMI JOIN changes.users USING (user_id)
    WHERE user_id <> $user
)
SELECT file, line, reason, if(text IN (FROM others), NULL, text) AS text FROM cells WHERE $user IN cells ORDER BY file, line
