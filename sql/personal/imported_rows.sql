-- One row per check-in that the import in view gave of a user, as it gave it.
SELECT label AS file, checkins.* EXCLUDE (file, user_id, position)
FROM given.checkins LEFT JOIN given.files USING (file)
WHERE user_id = $user
ORDER BY position
