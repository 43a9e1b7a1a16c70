-- One row per user and place, from lines that hold a user followed by all their places.
SELECT * REPLACE (
    NULL::VARCHAR AS fault,
    user_id AS raw,
    unnest(list_filter(cells[2:], lambda cell: cell <> '')) AS poi_id
)
FROM fields
