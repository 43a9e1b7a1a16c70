-- One row per new check-in that repeats the user, place and time of an earlier one.
CREATE TABLE repeats AS
WITH shared AS (
    -- Grouping numbers is far cheaper than grouping text, and leaves few rows to compare exactly.
    SELECT rough_key FROM given
    WHERE coalesce(utc_time, local_time) IS NOT NULL
    GROUP BY rough_key
    HAVING count(*) > 1
),
suspects AS (FROM given SEMI JOIN shared USING (rough_key))
SELECT
    place,
    file,
    line,
    if(bool_or(file IS NULL) OVER same, 'already in the dataset', 'repeats an earlier row') AS reason,
    concat_ws(',', user_id, poi_id, if(local_given, local_time, utc_time)) AS text
FROM timed('suspects')
WINDOW same AS (PARTITION BY user_id, poi_id, utc_time, local_time)
QUALIFY place > min(place) OVER same AND file IS NOT NULL
