-- One row per place of the import that was private through erased check-ins.
CREATE OR REPLACE TABLE erased_homes AS
SELECT poi_id FROM places WHERE len($digests::VARCHAR[]) > 0 AND among(poi_id, $salt, $digests)
