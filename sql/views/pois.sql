-- One row per place. One without a region of its own has the region that the last run gave it.
CREATE OR REPLACE VIEW pois AS
SELECT
    poi_id, name, lat, lon, category, category_path, tags,
    coalesce(
        region,
        (SELECT arg_min(drawn.region, drawn.setting) FROM regions AS drawn WHERE drawn.poi_id = listed.poi_id)
    ) AS region,
    closed, private, timezone, text, hours, brand, recommendable
FROM warehouse.pois AS listed
