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
folded AS (
    -- Case folding is lower-casing, but for these letters.
    SELECT phrase, trim(replace(replace(lower(phrase), 'ß', 'ss'), 'ς', 'σ')) AS text
    FROM (SELECT DISTINCT phrase FROM phrases)
),
words AS (
    SELECT
        phrase,
        unnest(
            CASE
                -- A code, such as a category's id, is one term.
                WHEN regexp_full_match(text, '\S*\d\S*') THEN [text]
                ELSE regexp_extract_all(regexp_replace(text, '[''’](s\b)?', '', 'g'), '[\pL\pN][\pL\pM\pN]*')
            END
        ) AS term
    FROM folded
)
SELECT term, list(poi) AS pois
FROM phrases
JOIN (SELECT * FROM words WHERE NOT list_contains($stop_words, term)) USING (phrase)
GROUP BY term
HAVING bool_or(visited)
ORDER BY term
