-- One row per live event, and whether it may be imported. Anyone can claim a visit, so one at a private place waits
-- until that user's own check-ins lead there. So does one at an unknown place, which may turn out to be a home.
WITH own AS (
    SELECT DISTINCT user_id, poi_id FROM judged_visits SEMI JOIN hidden USING (poi_id) ANTI JOIN unfounded USING (seq)
)
SELECT
    live.*,
    live.poi_id IN (SELECT poi_id FROM pois ANTI JOIN hidden USING (poi_id)) OR own.user_id IS NOT NULL AS admitted
FROM live LEFT JOIN own USING (user_id, poi_id)
