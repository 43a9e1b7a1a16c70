-- One row per forgotten user whom an import still holds.
CREATE OR REPLACE TABLE erased AS
SELECT DISTINCT user_id FROM stored_ids WHERE len($digests::VARCHAR[]) > 0 AND among(user_id, $salt, $digests)
