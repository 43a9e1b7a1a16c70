-- One row per combination of what decides whether a place may be served, with the places that have it.
SELECT
    coalesce(closed, false) AS closed,
    coalesce(private, false) AS private,
    category,
    category_path,
    list(poi_id) AS poi_id
FROM pois
GROUP BY ALL
