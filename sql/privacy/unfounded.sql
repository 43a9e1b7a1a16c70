-- One row per visit to a place in `hidden` by someone whom only live events put there. Anyone can send those.
WITH visits AS (
    SELECT seq, user_id, poi_id FROM judged_visits JOIN hidden USING (poi_id) WHERE user_id IS DISTINCT FROM keeper
)
FROM visits ANTI JOIN (FROM visits ANTI JOIN claimed USING (seq)) USING (user_id, poi_id)
