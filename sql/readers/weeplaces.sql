-- One row per Weeplaces check-in, whose category is a path joined by colons.
SELECT * REPLACE (replace(category, ':', '>') AS category_path, NULL::VARCHAR AS category) FROM fields
