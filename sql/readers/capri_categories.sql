-- One row per row of CAPRI's poiCategories, each holding all its POI's categories in the order listed.
SELECT * REPLACE (
    to_json(list(trim(category)) FILTER (fault IS NULL) OVER (
        PARTITION BY poi_id ORDER BY line ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    ))::VARCHAR AS category
)
FROM fields
