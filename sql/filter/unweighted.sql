-- One row per event that the experiment gives no weight, with its rows.
SELECT event, count(*) FROM checkins ANTI JOIN event_weights USING (event) GROUP BY event ORDER BY 2 DESC, 1 LIMIT 20
