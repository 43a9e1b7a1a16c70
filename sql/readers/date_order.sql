-- One row: a date that must be day first, one that must be month first, and one that could be either.
SELECT
    min((line, time)) FILTER (dmy IS NOT NULL AND mdy IS NULL),
    min((line, time)) FILTER (dmy IS NULL AND mdy IS NOT NULL),
    min((line, time, dmy, mdy)) FILTER (dmy <> mdy)
FROM (
    SELECT line, time, day_first(time) AS dmy, month_first(time) AS mdy
    FROM fields
    WHERE fault IS NULL AND needs_order(time)
)
