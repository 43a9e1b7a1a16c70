-- One row per different rating in the import, with its number of rows.
SELECT rating, count(*) FROM staged WHERE reason IS NULL AND rating IS NOT NULL GROUP BY rating
