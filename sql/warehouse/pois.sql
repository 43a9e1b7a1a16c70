-- One row per place. Its further categories join its tags, and so does any category that is only a number.
INSERT INTO draft.pois
WITH termed AS (
    SELECT *, coalesce(tags, []) || list_transform(
        list_filter(coalesce(kinds.categories, []), lambda term, place: place > 1 OR regexp_full_match(term, '\d+')),
        lambda term: if(regexp_full_match(term, '\d+'), 'category' || term, term)
    ) AS every_tag
    FROM places
)
SELECT
    poi_id,
    name,
    position.lat,
    position.lon,
    kinds.categories[1],
    coalesce(kinds.path, paths.category_path),
    list_filter(every_tag, lambda tag, place: list_position(every_tag, tag) = place),
    region,
    coalesce(closed, false),
    if(private IS NULL AND poi_id IN (FROM erased_places), true, private),
    zones.timezone,
    kinds.categories,
    kinds.path,
    tags,
    listed,
    coalesce(labels, [])
FROM termed
LEFT JOIN draft.category_paths AS paths ON paths.category = kinds.categories[1]
LEFT JOIN zones ON zones.lat = position.lat AND zones.lon = position.lon
ORDER BY poi_id
