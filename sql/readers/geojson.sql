-- One row per GeoJSON feature: its properties, with an id, a position and a category, as one object.
-- An area stands at the middle of its bounding box, and a feature without an id is keyed by its name and position.
WITH features AS (
    SELECT unnest(if(json_exists(json, '$.features'), json_extract(json, '$.features[*]'), [json])) AS feature
    FROM read_json_objects($path, format = 'auto', compression = 'uncompressed', maximum_object_size = $largest, hive_partitioning = false)
),
opened AS (
    SELECT
        feature->>'id' AS id,
        if(json_type(feature, 'properties') = 'OBJECT', feature->'properties', '{}') AS properties,
        list_transform(
            regexp_extract_all(feature->>'geometry', '\[(-?\d[^\[\],]*,-?\d[^\[\],]*)', 1),
            lambda point: try_cast(string_split(point, ',') AS DOUBLE[])
        ) AS points
    FROM features
),
placed AS (
    SELECT
        *,
        (list_min([point[2] FOR point IN points]) + list_max([point[2] FOR point IN points])) / 2 AS lat,
        (list_min([point[1] FOR point IN points]) + list_max([point[1] FOR point IN points])) / 2 AS lon
    FROM opened
)
SELECT left(json_object(
    'feature_id', coalesce(
        first_value_of(properties, ['poi_id', 'place_id', 'venue_id', 'business_id', 'id']),
        id,
        first_value_of(properties, ['@id', 'osm_id']),
        concat(properties->>'name', '@') || printf('%.6f,%.6f', lat, lon)
    ),
    'feature_lat', lat,
    'feature_lon', lon,
    'feature_category', first_value_of(
        properties, ['category', 'categories', 'amenity', 'shop', 'tourism', 'leisure', 'type', 'building']
    )
)::VARCHAR, -1) || if(properties = '{}', '', ',') || substr(json(properties)::VARCHAR, 2)
FROM placed
