-- One row: how many of the import's places look wrong in each way.
SELECT
    count(*) FILTER (names >= 3 OR spread_km > 10) AS scattered,
    arg_max(poi_id, (names + coalesce(spread_km, 0), poi_id)) AS worst,
    count(*) FILTER (unclear_closed) AS unclear_closed,
    count(*) FILTER (garbled) AS garbled,
    count(*) FILTER (placed) AS placed,
    count(*) FILTER (listed AND visited) AS listed_and_visited,
    count(*) FILTER (listed) AS listed,
    count(*) FILTER (visited) AS visited,
    (SELECT count(*) - count(lat) FROM draft.pois) AS unlocated
FROM (
    SELECT
        poi_id,
        count(DISTINCT name) AS names,
        111 * greatest(
            max(position.lat) - min(position.lat),
            (180 - abs(180 - (max(position.lon) - min(position.lon)))) * cos(radians(max(position.lat)))
        ) AS spread_km,
        bool_or(unclear_closed) AS unclear_closed,
        bool_or(contains(concat(poi_id, name, kinds.categories[1]), chr(65533))) AS garbled,
        bool_or(has_coordinates) AS placed,
        bool_or(listed) AS listed,
        bool_or(NOT listed) AS visited
    FROM described
    GROUP BY poi_id
)
