-- One row per different description that a file gives of a place, with the number of rows that give it.
CREATE OR REPLACE TABLE described AS
WITH grouped AS (
    SELECT file, kind, other_id AS poi_id, string_split(about, chr(31)) AS cells, count(*) AS votes, min(rowid) AS first_row
    FROM staged
    WHERE reason IS NULL AND kind <> 'friends'
    GROUP BY file, kind, other_id, about
),
tidied AS (
    SELECT * REPLACE (list_transform(cells, lambda cell: if(cell = '', NULL, nfc_normalize(words(tidy(cell))))) AS cells)
    FROM grouped
),
parsed AS (
    SELECT
        *,
        degrees(cells[1]) AS lat,
        degrees(cells[2]) AS lon,
        CASE
            WHEN lists OR prefix(cells[4], '[') THEN nullif(terms(cells[4], '[,;|]'), [])
            WHEN cells[4] IS NOT NULL THEN [cells[4]]
        END AS categories,
        nullif(terms(coalesce(cells[5], if(contains(categories[1], '>'), categories[1], NULL)), '>'), []) AS levels
    FROM tidied JOIN files USING (file)
)
SELECT
    file,
    poi_id,
    kind = 'pois' AS listed,
    cells IS NULL AS bare,  -- its file has no column about places
    votes,
    first_row,
    lat AS given_lat,
    lon AS given_lon,
    cells[1] IS NOT NULL AS has_coordinates,
    CASE WHEN abs(lat) <= 90 AND abs(lon) <= 180 AND (lat <> 0 OR lon <> 0) THEN {'lat': lat, 'lon': lon} END AS position,
    cells[3] AS name,
    CASE WHEN categories IS NOT NULL OR levels IS NOT NULL THEN {
        'categories': coalesce(list_transform(categories, lambda path: trim(split_part(path, '>', -1))), [levels[-1]]),
        'path': array_to_string(levels, '>')
    } END AS kinds,
    CASE
        WHEN levels IS NULL AND len(categories) = 1 THEN categories
        ELSE nullif(sorted_set(list_append(categories, array_to_string(levels, '>'))), [])
    END AS labels,
    nullif(terms(cells[6], '[,;|]'), []) AS tags,
    cells[7] AS region,
    coalesce(flag(cells[8]), NOT flag(cells[9])) AS closed,
    cells[8] IS NOT NULL AND flag(cells[8]) IS NULL AS unclear_closed,
    coalesce(flag(cells[10]), if(cells[10] IS NULL, NULL, true)) AS private,  -- when in doubt, private
    cells[11] AS text,
    cells[12] AS given_hours,
    cells[13] AS brand,
    flag(cells[14]) AS recommendable,
    cells[14] IS NOT NULL AND flag(cells[14]) IS NULL AS unclear_recommendable
FROM parsed
