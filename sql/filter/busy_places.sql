-- One row per place that has enough check-ins.
SELECT place FROM kept GROUP BY place HAVING sum(visits) >= $least
