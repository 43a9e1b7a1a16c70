-- One row per user with a check-in, numbered in id order. A fifth of them are kept for tuning.
CREATE TEMP TABLE people AS
SELECT
    user_id,
    (row_number() OVER (ORDER BY user_id) - 1)::INTEGER AS person,
    md5_number_lower('tuning:' || user_id) % 5 = 0 AS tuning
FROM (SELECT DISTINCT user_id FROM checkins)
