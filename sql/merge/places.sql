-- One row per place that the import bears on, with the winning value of each field.
CREATE OR REPLACE TABLE previous AS
FROM latest_pois SEMI JOIN given.descriptions USING (poi_id)
UNION ALL
FROM latest_pois SEMI JOIN given.category_paths USING (category) ANTI JOIN given.descriptions USING (poi_id);

-- Within the import, check-in rows stand lowest, at 1, and its POI tables above them in turn. Within one standing
-- the commonest value wins, then the first. Check-in rows can always hide a place.
CREATE OR REPLACE VIEW offered AS
WITH claims AS NOT MATERIALIZED (
    SELECT *, if(listed, file + 2, 1) AS standing FROM given.descriptions WHERE NOT bare
),
fielded AS NOT MATERIALIZED (
    SELECT *, CASE WHEN listed THEN list_where(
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
    if(listed, labels, NULL) AS table_labels, if(listed, NULL, labels) AS row_labels, listed_fields
FROM fielded ANTI JOIN contested USING (poi_id)
UNION ALL
SELECT
    poi_id,
    arg_max(position, (standing, position_votes, -first_row)),
    arg_max(name, (standing, name_votes, -first_row)),
    arg_max(kinds, (standing, kinds_votes, -first_row)),
    arg_max(tags, (standing, votes, -first_row)),
    arg_max(region, (standing, votes, -first_row)),
    if(bool_or(closed AND NOT listed), true, arg_max(closed, (standing, closed))),
    if(bool_or(private AND NOT listed), true, arg_max(private, (standing, private))),
    arg_max(text, (standing, votes, -first_row)),
    arg_max(hours, (standing, votes, -first_row)),
    arg_max(brand, (standing, votes, -first_row)),
    arg_max(recommendable, (standing, votes, -first_row)),
    sorted_set(flatten(list(labels) FILTER (listed AND standing = labels_standing))),
    sorted_set(flatten(list(labels) FILTER (NOT listed))),
    sorted_set(flatten(list(listed_fields) FILTER (listed)))
FROM counted
GROUP BY poi_id
UNION ALL BY NAME
SELECT DISTINCT poi_id FROM (FROM given.descriptions WHERE bare) ANTI JOIN claims USING (poi_id);

-- The import's value wins over the stored one, unless only the stored one is a POI table's.
CREATE OR REPLACE MACRO winner(field, new, old, new_listed, old_listed) AS
    if(field IN old_listed AND (field IN new_listed) IS NOT TRUE, coalesce(old, new), coalesce(new, old));

CREATE OR REPLACE TABLE places AS
WITH old AS (
    SELECT
        * REPLACE (given_tags AS tags),
        if(lat IS NULL, NULL, {'lat': lat, 'lon': lon}) AS position,
        if(category IS NULL, NULL, {'categories': given_categories, 'path': given_path}) AS kinds
    FROM previous
)
SELECT
    poi_id,
    winner('position', new.position, old.position, new.listed_fields, old.listed_fields) AS position,
    winner('name', new.name, old.name, new.listed_fields, old.listed_fields) AS name,
    winner('kinds', new.kinds, old.kinds, new.listed_fields, old.listed_fields) AS kinds,
    winner('tags', new.tags, old.tags, new.listed_fields, old.listed_fields) AS tags,
    winner('region', new.region, old.region, new.listed_fields, old.listed_fields) AS region,
    if(new.closed, true, winner('closed', new.closed, old.closed, new.listed_fields, old.listed_fields)) AS closed,
    if(new.private, true, winner('private', new.private, old.private, new.listed_fields, old.listed_fields)) AS private,
    winner('text', new.text, old.text, new.listed_fields, old.listed_fields) AS text,
    winner('hours', new.hours, old.hours, new.listed_fields, old.listed_fields) AS hours,
    winner('brand', new.brand, old.brand, new.listed_fields, old.listed_fields) AS brand,
    winner('recommendable', new.recommendable, old.recommendable, new.listed_fields, old.listed_fields) AS recommendable,
    table_labels,
    row_labels,
    CASE WHEN new.listed_fields IS NULL THEN old.listed_fields
        ELSE sorted_set(list_concat(new.listed_fields, old.listed_fields))
    END AS listed_fields
FROM offered AS new FULL JOIN old USING (poi_id)
