-- One row per place, with the winning value of each field.
-- The last POI table wins, then what was stored, then check-in rows; within one, the commonest, then the first.
-- But any check-in row can make a place private.
CREATE TABLE places AS
WITH stored AS (FROM warehouse.pois ANTI JOIN theirs_alone USING (poi_id)),
new AS (FROM described ANTI JOIN theirs_alone USING (poi_id)),
claims AS (
    SELECT poi_id, if(listed, file + 2, 0) AS standing, votes, first_row, listed,
        position, name, kinds, nullif(labels, []) AS labels, tags, region, closed, private
    FROM new
    WHERE NOT bare
    UNION ALL
    SELECT poi_id, 1, 1, 0, listed,
        CASE WHEN lat IS NOT NULL THEN {'lat': lat, 'lon': lon} END,
        name,
        CASE WHEN category IS NOT NULL THEN {'categories': given_categories, 'path': given_path} END,
        nullif(labels, []), given_tags, region, nullif(closed, false), private
    FROM stored
),
contested AS (SELECT poi_id FROM claims GROUP BY poi_id HAVING count(*) > 1),
counted AS (
    SELECT
        *,
        sum(votes) OVER (PARTITION BY poi_id, standing, position) AS position_votes,
        sum(votes) OVER (PARTITION BY poi_id, standing, name) AS name_votes,
        sum(votes) OVER (PARTITION BY poi_id, standing, kinds) AS kinds_votes,
        max(standing) FILTER (labels IS NOT NULL) OVER (PARTITION BY poi_id) AS labels_standing
    FROM claims SEMI JOIN contested USING (poi_id)
)
SELECT poi_id, listed, position, name, kinds, labels, tags, region, closed, private
FROM claims ANTI JOIN contested USING (poi_id)
UNION ALL
SELECT
    poi_id,
    bool_or(listed),
    arg_max(position, (standing, position_votes, -first_row)),
    arg_max(name, (standing, name_votes, -first_row)),
    arg_max(kinds, (standing, kinds_votes, -first_row)),
    list_sort(list_distinct(flatten(list(labels) FILTER (standing = labels_standing)))),
    arg_max(tags, (standing, votes, -first_row)),
    arg_max(region, (standing, votes, -first_row)),
    arg_max(closed, (standing, closed)),
    if(bool_or(private AND standing = 0), true, arg_max(private, (standing, private)))
FROM counted
GROUP BY poi_id
UNION ALL BY NAME
SELECT poi_id, bool_or(listed) AS listed
FROM (FROM new WHERE bare) ANTI JOIN claims USING (poi_id)
GROUP BY poi_id
