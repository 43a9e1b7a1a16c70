-- One row per stored or imported place that was private through a forgotten user.
INSERT INTO erased_places
SELECT poi_id
FROM (SELECT poi_id FROM described UNION SELECT poi_id FROM warehouse.pois)
WHERE sha256($salt || poi_id) IN (SELECT unnest($digests))
