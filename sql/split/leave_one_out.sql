-- One row per event: each user's last visit is test (2), and the one before it validation (1), if that leaves
-- one to train on (0). Without times, visits to one place go together, and places are in a seeded order.
CREATE TEMP TABLE parted AS
WITH turns AS (
    SELECT kept.*, dense_rank() OVER (
        PARTITION BY person
        ORDER BY instant NULLS FIRST, if(instant IS NULL, draw($seed, user_id, poi_id), seq)
    ) AS turn
    FROM kept
    JOIN people USING (person)
    JOIN places USING (place)
),
latest AS (
    SELECT person, max(turn, 3) AS last_turns
    FROM (SELECT DISTINCT person, turn FROM turns WHERE visits > 0)
    GROUP BY person
)
SELECT
    turns.* EXCLUDE (turn),
    if(len(last_turns) = 3, (turn >= last_turns[1])::TINYINT + (turn >= last_turns[2])::TINYINT, 0)::TINYINT AS part
FROM turns
LEFT JOIN latest USING (person)
