-- One row per check-in: test (2) from one moment on for everyone, validation (1) for a share before it.
CREATE TEMP TABLE parted AS
WITH
test AS (
    SELECT CASE
        WHEN $cutoff::DATE IS NULL THEN quantile_disc(instant, $test_from::DOUBLE)
        ELSE min(instant) FILTER (time >= epoch($cutoff::DATE))
    END AS first_test
    FROM kept
),
validation AS (
    SELECT quantile_disc(instant, ($validation_from / $test_from)::DOUBLE) AS last_train FROM kept, test WHERE instant < first_test
)
SELECT
    kept.*,
    (CASE WHEN instant >= first_test THEN 2 WHEN instant > last_train THEN 1 ELSE 0 END)::TINYINT AS part
FROM kept, test, validation
