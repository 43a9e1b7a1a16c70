-- Adds to a place's labels those that came with a new check-in, so that any row can make it a home.
UPDATE draft.pois SET labels = list_sort(list_distinct(pois.labels || said.labels))
FROM (
    SELECT poi_id, flatten(list(DISTINCT labels)) AS labels
    FROM described
    WHERE NOT listed AND len(labels) > 0
        AND poi_id IN (SELECT poi_id FROM draft.checkins WHERE seq >= getvariable('stored'))
    GROUP BY poi_id
) AS said
WHERE pois.poi_id = said.poi_id AND NOT list_has_all(pois.labels, said.labels)
