-- Removes one row per check-in of a user who has too few.
DELETE FROM kept WHERE person IN (SELECT person FROM kept GROUP BY person HAVING sum(visits) < $least)
