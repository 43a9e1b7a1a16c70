-- One row per place that a user's check-ins name. A live event proves no visit, so it reveals no place.
SELECT poi_id, name, lat, lon, category
FROM pois SEMI JOIN (FROM checkins ANTI JOIN claimed USING (seq) WHERE user_id = $user) USING (poi_id)
ORDER BY poi_id
