-- One row per check-in: each user's first share is train (0), the next validation (1), the rest test (2).
CREATE TEMP TABLE parted AS
SELECT
    * EXCLUDE (position, total),
    (position > ceil($validation_from * total))::TINYINT + (position > ceil($test_from * total))::TINYINT AS part
FROM (
    SELECT *, row_number() OVER (PARTITION BY person ORDER BY instant NULLS FIRST, seq) AS position
    FROM kept
    JOIN (SELECT person, count(*) AS total FROM kept GROUP BY person) USING (person)
)
