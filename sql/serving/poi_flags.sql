-- One row per place in the catalogue: what decides whether it may be served.
SELECT
    poi_id,
    coalesce(closed, false) AS closed,
    coalesce(private, false) AS private,
    category,
    category_path
FROM pois
