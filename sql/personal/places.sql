-- One row per place that a user's check-ins name.
SELECT poi_id, name, lat, lon, category FROM pois SEMI JOIN (FROM checkins WHERE user_id = $user) USING (poi_id) ORDER BY poi_id
