-- One row per place that the import bears on, with the winning value of each field.
CREATE OR REPLACE TABLE previous AS
FROM latest_pois SEMI JOIN given.descriptions USING (poi_id)
UNION ALL
FROM latest_pois SEMI JOIN given.category_paths USING (category) ANTI JOIN given.descriptions USING (poi_id);

-- Standings, lowest first: 0 earlier check-in rows, 1 this import's, 2 earlier POI tables, then this import's
-- in turn. Within one, the commonest value wins, then the first. Check-in rows can always hide a place.
CREATE OR REPLACE TABLE places AS
WITH claims AS NOT MATERIALIZED (
    SELECT poi_id, if(listed, file + 3, 1) AS standing, votes, first_row,
        position, name, kinds, labels, tags, region, closed, private, text, hours, brand, recommendable
    FROM given.descriptions
    WHERE NOT bare
    UNION ALL
    SELECT poi_id, if(listed, 2, 0), 1, 0,
        if(lat IS NOT NULL AND ('position' IN listed_fields) = listed, {'lat': lat, 'lon': lon}, NULL),
        if(('name' IN listed_fields) = listed, name, NULL),
        if(category IS NOT NULL AND ('kinds' IN listed_fields) = listed, {'categories': given_categories, 'path': given_path}, NULL),
        NULL,
        if(('tags' IN listed_fields) = listed, given_tags, NULL),
        if(('region' IN listed_fields) = listed, region, NULL),
        if(('closed' IN listed_fields) = listed, closed, NULL),
        if(('private' IN listed_fields) = listed, private, NULL),
        if(('text' IN listed_fields) = listed, text, NULL),
        if(('hours' IN listed_fields) = listed, hours, NULL),
        if(('brand' IN listed_fields) = listed, brand, NULL),
        if(('recommendable' IN listed_fields) = listed, recommendable, NULL)
    FROM previous, (VALUES (false), (true)) AS origins(listed)
    WHERE NOT listed OR len(listed_fields) > 0
),
fielded AS NOT MATERIALIZED (
    SELECT *, CASE WHEN standing >= 2 THEN list_where(
        ['brand', 'closed', 'hours', 'kinds', 'name', 'position', 'private', 'recommendable', 'region', 'tags', 'text'],
        [brand NOTNULL, closed NOTNULL, hours NOTNULL, kinds NOTNULL, name NOTNULL, position NOTNULL,
            private NOTNULL, recommendable NOTNULL, region NOTNULL, tags NOTNULL, text NOTNULL]
    ) END AS listed_fields
    FROM claims
),
contested AS MATERIALIZED (SELECT poi_id FROM claims GROUP BY poi_id HAVING count(*) > 1),
counted AS (
    SELECT
        *,
        sum(votes) OVER (PARTITION BY poi_id, standing, position) AS position_votes,
        sum(votes) OVER (PARTITION BY poi_id, standing, name) AS name_votes,
        sum(votes) OVER (PARTITION BY poi_id, standing, kinds) AS kinds_votes,
        max(standing) FILTER (labels IS NOT NULL) OVER (PARTITION BY poi_id) AS labels_standing
    FROM fielded SEMI JOIN contested USING (poi_id)
)
SELECT
    poi_id, position, name, kinds, tags, region, closed, private, text, hours, brand, recommendable,
    if(standing > 2, labels, NULL) AS table_labels, if(standing = 1, labels, NULL) AS row_labels, listed_fields
FROM fielded ANTI JOIN contested USING (poi_id)
UNION ALL
SELECT
    poi_id,
    arg_max(position, (standing, position_votes, -first_row)),
    arg_max(name, (standing, name_votes, -first_row)),
    arg_max(kinds, (standing, kinds_votes, -first_row)),
    arg_max(tags, (standing, votes, -first_row)),
    arg_max(region, (standing, votes, -first_row)),
    if(bool_or(closed AND standing = 1), true, arg_max(closed, (standing, closed))),
    if(bool_or(private AND standing = 1), true, arg_max(private, (standing, private))),
    arg_max(text, (standing, votes, -first_row)),
    arg_max(hours, (standing, votes, -first_row)),
    arg_max(brand, (standing, votes, -first_row)),
    arg_max(recommendable, (standing, votes, -first_row)),
    sorted_set(flatten(list(labels) FILTER (standing > 2 AND standing = labels_standing))),
    sorted_set(flatten(list(labels) FILTER (standing = 1))),
    sorted_set(flatten(list(listed_fields) FILTER (standing >= 2)))
FROM counted
GROUP BY poi_id
UNION ALL BY NAME
SELECT DISTINCT poi_id FROM (FROM given.descriptions WHERE bare) ANTI JOIN claims USING (poi_id)
