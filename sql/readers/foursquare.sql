-- One row per row of a Foursquare file, with the é of "Café" restored where the release garbled it.
SELECT * REPLACE (
    CASE WHEN contains(category, 'Caf') THEN regexp_replace(category, 'Caf([^\x00-\x7f]|\?)+', 'Café') ELSE category END
    AS category
)
FROM fields
