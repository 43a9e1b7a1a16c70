-- One row per check-in of a user.
SELECT * EXCLUDE (user_id, seq) FROM checkins WHERE user_id = $user ORDER BY seq
