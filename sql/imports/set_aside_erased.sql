-- Marks each staged row that names a forgotten user.
WITH erased AS MATERIALIZED (
    FROM (SELECT user_id FROM staged UNION SELECT other_id FROM staged WHERE kind = 'friends')
    WHERE among(user_id, $salt, $digests)
)
UPDATE staged SET reason = 'forgotten user'
WHERE user_id IN (FROM erased) OR kind = 'friends' AND other_id IN (FROM erased)
