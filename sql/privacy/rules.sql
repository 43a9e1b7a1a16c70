-- One row per private place: the first rule that hides it, and whether the basic rules alone would.
-- Its `keeper` is the one regular without whom it would be public.
-- `judged_places` are the places, and `judged_visits` their check-ins: seq, user_id, poi_id, day, visits.
-- `well_visited` may list places that are known to have enough visitors, which saves counting them.
WITH
names AS (
    SELECT poi_id, false AS is_tag, unnest(list_concat(labels, [category, category_path])) AS name FROM judged_places
    UNION ALL
    SELECT poi_id, true, unnest(tags) FROM judged_places
),
levels AS (
    SELECT name, unnest(levels_of(name)) AS level
    FROM (SELECT DISTINCT name FROM names)
),
meanings AS (
    SELECT
        name,
        bool_or(list_contains($homes::VARCHAR[], level)) AS is_home,
        bool_or(is_listed(level, $public::VARCHAR[])) AS is_public
    FROM levels
    GROUP BY name
    HAVING is_home OR is_public
),
kinds AS (
    SELECT
        poi_id,
        bool_or(is_home AND NOT is_tag) AS home_category,
        bool_or(is_home AND is_tag) AS home_tag,
        bool_or(is_public AND NOT is_tag) AS public_kind
    FROM names JOIN meanings USING (name)
    GROUP BY poi_id
),
described AS MATERIALIZED (
    SELECT
        poi_id,
        private,
        home_category,
        home_tag,
        NOT declared_public AND public_kind IS NOT TRUE AS may_be_home,
        category IS NULL AND category_path IS NULL AND len(tags) = 0 AS undescribed,
        CASE WHEN home_category THEN list_has_any(
            $single_homes::VARCHAR[], [lower(trim(category)), lower(trim(split_part(category_path, '>', -1)))]
        ) END AS single_home
    FROM judged_places LEFT JOIN kinds USING (poi_id)
),
suspects AS (
    SELECT poi_id FROM described ANTI JOIN well_visited USING (poi_id) WHERE home_tag OR may_be_home OR undescribed
),
little_visited AS (
    SELECT poi_id, count_if(days >= $regular_days) AS regulars, arg_max(user_id, days) AS most_regular
    FROM suspects
    LEFT JOIN (
        SELECT poi_id, user_id, count(DISTINCT day) + coalesce(sum(visits) FILTER (day IS NULL), 0) AS days
        FROM judged_visits SEMI JOIN suspects USING (poi_id)
        GROUP BY poi_id, user_id
    ) USING (poi_id)
    GROUP BY poi_id
    HAVING count(user_id) < $min_visitors
)
SELECT
    poi_id,
    CASE
        WHEN private THEN 'flagged'
        WHEN home_category THEN 'home_category'
        WHEN little_visited.poi_id IS NULL THEN NULL
        WHEN home_tag THEN 'home_tag'
        WHEN may_be_home AND regulars > 0 THEN 'regular'
        WHEN undescribed THEN 'undescribed'
    END AS rule,
    private OR single_home IS TRUE OR undescribed AND little_visited.poi_id IS NOT NULL AS basic,
    CASE WHEN rule = 'regular' AND regulars = 1 AND NOT undescribed THEN most_regular END AS keeper
FROM described LEFT JOIN little_visited USING (poi_id)
WHERE rule IS NOT NULL
