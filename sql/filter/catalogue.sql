-- One row per place, in an order that owes nothing to the file's order or to how ids were handed out.
SELECT poi_id, name, lat, lon, category, category_path, tags, tagged, region, timezone
FROM pois
ORDER BY md5_number_lower(poi_id), poi_id
