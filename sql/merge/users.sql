-- One row per user whose first check-in the import brings.
WITH arriving AS MATERIALIZED (SELECT DISTINCT user_id FROM written.checkins)
FROM arriving ANTI JOIN (FROM changes.users SEMI JOIN arriving USING (user_id)) USING (user_id)
