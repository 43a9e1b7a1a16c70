-- One row per check-in: test (2) from one moment on for everyone, validation (1) for the eighth before it.
CREATE TEMP TABLE parted AS
WITH
test AS (
    SELECT CASE
        WHEN $cutoff::DATE IS NULL THEN quantile_disc(instant, 0.8)
        ELSE min(instant) FILTER (time >= epoch($cutoff::DATE))
    END AS test_from
    FROM kept
),
validation AS (
    SELECT quantile_disc(instant, 0.875) AS validation_from FROM kept, test WHERE instant < test_from
)
SELECT
    kept.*,
    (CASE WHEN instant >= test_from THEN 2 WHEN instant > validation_from THEN 1 ELSE 0 END)::TINYINT AS part
FROM kept, test, validation
