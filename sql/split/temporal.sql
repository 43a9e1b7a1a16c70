-- One row per check-in: each user's first 70% is train (0), the next 10% validation (1), the rest test (2).
CREATE TEMP TABLE parted AS
SELECT
    * EXCLUDE (position, total),
    (position > (7 * total + 9) // 10)::TINYINT + (position > (8 * total + 9) // 10)::TINYINT AS part
FROM (
    SELECT *, row_number() OVER (PARTITION BY person ORDER BY instant NULLS FIRST, seq) AS position
    FROM kept
    JOIN (SELECT person, count(*) AS total FROM kept GROUP BY person) USING (person)
)
