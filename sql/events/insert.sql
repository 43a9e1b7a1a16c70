-- SQLite. Stores one event. A repeat can only correct the rating, and must then be imported again.
INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, NULL)
ON CONFLICT DO UPDATE SET rating = excluded.rating, batch = NULL
WHERE excluded.rating IS NOT NULL AND excluded.rating IS NOT rating
