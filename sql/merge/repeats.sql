-- `repeats`: one row per check-in of the import that is not new. `position` counts the import's check-ins.
-- `reconciled`: one row per check-in whose copies differ, with each value from the newest import that has it.
-- Only those whose key, of `merge/keys.sql`, is among `shared_keys` are compared.

-- The stored check-ins that the import may change: by repeating them, or by putting their place in another zone.
CREATE OR REPLACE TABLE earlier AS
WITH rezoned AS (SELECT poi_id FROM clocks WHERE rezoned)
FROM latest_checkins SEMI JOIN rezoned USING (poi_id) WHERE utc_given OR local_given
UNION ALL
SELECT * EXCLUDE (key) FROM nearby SEMI JOIN shared_keys USING (key) SEMI JOIN (FROM clocks WHERE NOT rezoned) USING (poi_id);

CREATE OR REPLACE VIEW earlier_as_given AS
SELECT * EXCLUDE (utc_given, local_given)
    REPLACE (if(utc_given, utc_time, NULL) AS utc_time, if(local_given, local_time, NULL) AS local_time)
FROM earlier;

CREATE OR REPLACE TABLE copies AS
WITH suspects AS (FROM arriving SEMI JOIN shared_keys USING (key) UNION ALL BY NAME FROM earlier_as_given),
hashed AS (SELECT *, hash(local_time, visits, part, rating, text, trajectory) AS content FROM timed('suspects'))
SELECT
    position, file, line, seq, user_id, poi_id, utc_time, local_time, utc_given, local_given,
    visits, part, rating, text, trajectory,
    min(position) OVER same AS first_position,
    min(seq) OVER same AS stored_seq,
    min(content) OVER same <> max(content) OVER same AS differ
FROM hashed
WINDOW same AS (PARTITION BY user_id, poi_id, event, utc_time, if(utc_time IS NULL, local_time, NULL))
QUALIFY count(*) OVER same > 1 AND first_position IS NOT NULL;

CREATE OR REPLACE TABLE reconciled AS
SELECT
    first_position,
    any_value(stored_seq) AS seq,
    arg_min(local_time, turn) FILTER (utc_given AND local_given) AS local_time,
    arg_min(COLUMNS(['visits', 'part', 'rating', 'text', 'trajectory']), turn)
FROM (SELECT *, (position IS NULL, position) AS turn FROM copies WHERE differ)
GROUP BY first_position;

-- Without times, only a whole file can be recognised.
CREATE OR REPLACE TABLE repeats AS
WITH known_files AS (
    SELECT file FROM given.files
    WHERE digest IS NOT NULL
    QUALIFY file > min(file) OVER (PARTITION BY digest) OR digest IN (FROM changes.timeless_files)
)
SELECT
    position, file, line,
    if(position = first_position, stored_seq, NULL) AS seq,
    if(stored_seq IS NULL, 'repeats an earlier row', 'already in the dataset') AS reason,
    concat_ws(',', user_id, poi_id, if(local_given, local_time, utc_time)) AS text
FROM copies
WHERE position > first_position OR position = first_position AND stored_seq IS NOT NULL
UNION ALL BY NAME
SELECT position, file, line, 'already in the dataset' AS reason FROM given.checkins SEMI JOIN known_files USING (file)
