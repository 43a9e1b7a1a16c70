-- One row per check-in: one of five folds is test (2), and a share of the rest validation (1).
CREATE TEMP TABLE parted AS
SELECT
    *,
    (CASE
        WHEN floor(5 * draw($seed, 'fold', seq)) + 1 = $fold THEN 2
        WHEN draw($seed, $fold, seq) < $validation THEN 1
        ELSE 0
    END)::TINYINT AS part
FROM kept
