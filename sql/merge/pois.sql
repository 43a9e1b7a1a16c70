-- One row per place that is new or changed.
-- Its further categories join its tags, and so does any category that is only a number.
WITH paths AS (
    SELECT category, arg_max(category_path, version) AS category_path
    FROM (FROM changes.category_paths UNION ALL FROM written.category_paths)
    GROUP BY category
),
revisited AS (SELECT DISTINCT poi_id FROM written.checkins SEMI JOIN previous USING (poi_id) WHERE replaces IS NULL),
termed AS (
    SELECT
        places.*,
        coalesce(places.tags, []) || list_transform(
            list_filter(coalesce(kinds.categories, []), lambda term, place: place > 1 OR regexp_full_match(term, '\d+')),
            lambda term: if(regexp_full_match(term, '\d+'), 'category' || term, term)
        ) AS every_tag,
        -- Any row can make a place a home, but an export sent again does not undo a POI table's correction.
        CASE
            WHEN table_labels IS NULL AND previous.poi_id IS NULL THEN coalesce(row_labels, [])
            WHEN table_labels IS NOT NULL THEN sorted_set(list_concat(table_labels, row_labels))
            WHEN revisited.poi_id IS NOT NULL THEN sorted_set(list_concat(previous.labels, row_labels))
            ELSE sorted_set(list_concat(
                previous.labels, list_filter(row_labels, lambda label: (label IN former_labels) IS NOT TRUE)
            ))
        END AS every_label,
        list_concat(previous.labels, former_labels) AS earlier_labels,
        previous.version AS replaces
    FROM places LEFT JOIN previous USING (poi_id) LEFT JOIN revisited USING (poi_id)
),
settled AS (
    SELECT
        poi_id,
        name,
        position.lat,
        position.lon,
        kinds.categories[1] AS category,
        coalesce(kinds.path, paths.category_path) AS category_path,
        CASE WHEN len(every_tag) < 2 THEN every_tag
            ELSE list_filter(every_tag, lambda tag, place: list_position(every_tag, tag) = place)
        END AS tags,
        region,
        closed,
        if(private IS NULL AND poi_id IN (FROM erased_homes), true, private) AS private,
        timezone,
        every_label AS labels,
        text,
        hours,
        brand,
        recommendable,
        kinds.categories AS given_categories,
        kinds.path AS given_path,
        termed.tags AS given_tags,
        CASE WHEN replaces IS NULL THEN []
            ELSE sorted_set(list_filter(earlier_labels, lambda label: NOT label IN every_label))
        END AS former_labels,
        coalesce(listed_fields, []) AS listed_fields,
        $import_id::INTEGER AS version,
        replaces
    FROM termed
    LEFT JOIN paths ON paths.category = kinds.categories[1]
    LEFT JOIN zones USING (poi_id)
)
SELECT settled.*
FROM settled LEFT JOIN previous USING (poi_id)
WHERE CASE WHEN settled.replaces IS NULL THEN true ELSE
    poi_hash(settled) <> poi_hash(previous)
    OR (settled.closed, settled.listed_fields, settled.given_categories, settled.given_path, settled.given_tags)
        IS DISTINCT FROM (previous.closed, previous.listed_fields, previous.given_categories, previous.given_path, previous.given_tags)
END
ORDER BY poi_id
