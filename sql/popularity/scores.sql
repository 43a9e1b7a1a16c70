-- One row per POI: its popularity P̂ within its region.
SELECT
    CASE
        WHEN people = 0 THEN 0
        ELSE (
            coalesce((people - 1) / nullif(most_people - 1, 0), 0)
            + coalesce(greatest(checkins - 1, 0) / nullif(greatest(most_checkins - 1, 0), 0), 0)
        ) / 2
    END::FLOAT AS score
FROM pois
JOIN (
    SELECT region, max(people) AS most_people, max(checkins) AS most_checkins FROM pois GROUP BY region
) USING (region)
ORDER BY poi
