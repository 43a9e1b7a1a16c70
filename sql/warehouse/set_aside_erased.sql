-- Marks each staged row that names a forgotten user.
UPDATE staged SET reason = 'forgotten user'
WHERE user_id IN (FROM erased)
    OR other_id IN (FROM erased) AND file IN (SELECT file FROM files WHERE kind = 'friends')
