-- One row for each of the ten categories with the most places. A rarer name could be that of someone's home.
SELECT category, count(*) AS pois FROM pois GROUP BY category HAVING pois >= 3 ORDER BY pois DESC, category LIMIT 10
