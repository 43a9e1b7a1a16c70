-- One row per check-in: `temporal` for data without times, over each user's places in a seeded order.
CREATE TEMP TABLE parted AS
SELECT
    kept.*,
    (position > ceil($validation_from * total))::TINYINT + (position > ceil($test_from * total))::TINYINT AS part
FROM kept
JOIN (
    SELECT
        person,
        place,
        row_number() OVER (PARTITION BY person ORDER BY draw($seed, user_id, poi_id), place) AS position,
        count(*) OVER (PARTITION BY person) AS total
    FROM (SELECT DISTINCT person, place FROM kept)
    JOIN people USING (person)
    JOIN places USING (place)
) USING (person, place)
