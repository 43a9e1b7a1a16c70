-- One row per term that a visited POI has: every POI with that term, once for each time it has it.
WITH phrases AS (
    SELECT
        poi,
        visited,
        unnest(list_concat(tags, list_filter(
            string_split(coalesce(category_path, category), '>'),
            -- The warehouse has already put a category that is only a number among the tags.
            lambda level: NOT list_contains(coalesce(tags, []), 'category' || level)
        ))) AS phrase
    FROM pois
),
words AS (
    -- A code, such as a category's id, is one term.
    SELECT phrase, unnest(if(regexp_full_match(folded(phrase), '\S*\d\S*'), [folded(phrase)], words_in(phrase))) AS term
    FROM (SELECT DISTINCT phrase FROM phrases)
)
SELECT term, list(poi) AS pois
FROM phrases
JOIN (SELECT * FROM words WHERE NOT list_contains($stop_words, term)) USING (phrase)
GROUP BY term
HAVING bool_or(visited)
ORDER BY term
