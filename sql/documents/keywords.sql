-- One row per public place that has text: the words that set it apart, by TF-IDF over people and places.
-- A word of a tip or a review counts only if enough people wrote it. A dislike's words are left out.
WITH texts AS (
    SELECT place, person, text
    FROM (SELECT seq, text FROM checkins WHERE text IS NOT NULL)
    JOIN parted USING (seq)
    WHERE part <= getvariable('seen') AND interest >= 0
    UNION ALL
    SELECT place, NULL, text FROM pois JOIN places USING (poi_id) WHERE text IS NOT NULL
),
used AS (
    SELECT DISTINCT place, person, term
    FROM (SELECT place, person, unnest(words_in(text)) AS term FROM texts WHERE place NOT IN (SELECT poi_id FROM hidden))
    WHERE regexp_full_match(term, '\D{2,30}') AND term NOT IN (SELECT unnest($stop_words::VARCHAR[]))
),
-- By rarity alone, first names and chance words would lead. A word used 20 times has half its weight.
terms AS (
    SELECT
        term,
        count(DISTINCT person) AS writers,
        ln(((SELECT count(DISTINCT place) FROM used) + 1) / count(DISTINCT place)) * count(*) / (count(*) + 20) AS weight
    FROM used
    GROUP BY term
),
scored AS (
    SELECT place, term, count(*) * any_value(weight) AS score
    FROM used JOIN terms USING (term)
    WHERE person IS NULL OR writers >= $min_writers
    GROUP BY place, term
)
SELECT place, arg_min(term, (-round(score, 6), term), $most) AS keywords FROM scored GROUP BY place
