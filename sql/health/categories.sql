-- One row for each of the ten categories with the most places.
SELECT category, count(*) AS pois FROM pois GROUP BY category ORDER BY pois DESC, category LIMIT 10
