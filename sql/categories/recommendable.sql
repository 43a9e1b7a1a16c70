-- One row per place of `places`, in order: whether it is worth suggesting.
WITH
names AS (
    SELECT
        place,
        false AS is_tag,
        if(suffix(category_path, category), category_path, concat_ws('>', category_path, category)) AS name
    FROM places
    UNION ALL
    SELECT place, true, unnest(tags) FROM places WHERE len($own_yes::VARCHAR[]) + len($own_no::VARCHAR[]) > 0
),
levels AS (
    SELECT name, unnest(levels_of(name)) AS level, generate_subscripts(levels_of(name), 1) AS depth
    FROM (SELECT DISTINCT name FROM names)
),
-- The most specific level that a list names decides.
verdicts AS (
    SELECT
        name,
        arg_max(CASE
            WHEN is_listed(level, $own_yes::VARCHAR[]) THEN true WHEN is_listed(level, $own_no::VARCHAR[]) THEN false
        END, depth) AS own,
        arg_max(CASE
            WHEN is_listed(level, $yes::VARCHAR[]) THEN true WHEN is_listed(level, $no::VARCHAR[]) THEN false
        END, depth) AS built_in
    FROM levels
    GROUP BY name
),
judged AS (
    SELECT
        place,
        coalesce(bool_or(own) FILTER (NOT is_tag), bool_or(own)) AS own,
        bool_or(built_in) FILTER (NOT is_tag) AS built_in
    FROM names JOIN verdicts USING (name)
    GROUP BY place
)
SELECT CASE
    WHEN recommendable IS NOT NULL THEN recommendable
    WHEN own IS NOT NULL THEN own
    WHEN list_has_any(tags, $yes_tags::VARCHAR[]) OR list_contains($yes_tags::VARCHAR[], category) THEN true
    WHEN built_in IS NOT NULL THEN built_in
    ELSE list_has_any(tags, $no_tags::VARCHAR[]) IS NOT TRUE
END AS recommendable
FROM places LEFT JOIN judged USING (place)
ORDER BY place
