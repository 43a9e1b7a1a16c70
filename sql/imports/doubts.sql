-- One row: how many of the import's places look wrong in each way.
WITH contested AS (
    SELECT
        poi_id,
        count(DISTINCT name) AS names,
        111 * greatest(
            max(position.lat) - min(position.lat),
            (180 - abs(180 - (max(position.lon) - min(position.lon)))) * cos(radians(max(position.lat)))
        ) AS spread_km,
        bool_or(listed) AND NOT bool_and(listed) AS listed_and_visited
    FROM described SEMI JOIN (SELECT poi_id FROM described GROUP BY poi_id HAVING count(*) > 1) USING (poi_id)
    GROUP BY poi_id
)
FROM (
    SELECT
        count_if(names >= 3 OR spread_km > 10) AS scattered,
        arg_max(poi_id, (names + coalesce(spread_km, 0), poi_id)) AS worst,
        bool_or(listed_and_visited) AS listed_and_visited
    FROM contested
), (
    SELECT
        count(DISTINCT poi_id) FILTER (unclear_closed) AS unclear_closed,
        count(DISTINCT poi_id) FILTER (unclear_recommendable) AS unclear_recommendable,
        count(DISTINCT poi_id) FILTER (contains(concat(poi_id, name, kinds.categories[1]), chr(65533))) AS garbled,
        count(DISTINCT poi_id) FILTER (given_hours IS NOT NULL AND hours IS NULL) AS unparsed_hours,
        min(given_hours) FILTER (hours IS NULL) AS unparsed_example,
        bool_or(has_coordinates) AS placed,
        bool_or(listed) AS listed,
        bool_or(NOT listed) AS visited
    FROM described LEFT JOIN parsed_hours USING (given_hours)
), (
    SELECT count(*) - count(position) AS unlocated FROM places
)
