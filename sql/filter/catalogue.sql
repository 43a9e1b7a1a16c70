-- One row per place, in an order that owes nothing to the file's order or to how ids were handed out.
-- Places of one brand, or of one category, share a key; 0 is none. The digest changes when the place does.
SELECT
    poi_id, name, lat, lon, category, category_path, tags, tagged, region, timezone, hours, recommendable,
    coalesce(md5_number_lower(lower(coalesce(brand, name))), 0) AS brand_key,
    coalesce(md5_number_lower(lower(category)), 0) AS category_key,
    hash(poi_id, name, lat, lon, category, category_path, tags, hours, brand, recommendable) AS digest
FROM pois
ORDER BY md5_number_lower(poi_id), poi_id
