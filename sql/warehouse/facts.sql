-- One row: the counts, time span, extent and a hash of the content.
SELECT
    md5(concat_ws(' ', visited.hashed, catalogue.hashed, pairs.hashed))[:16] AS fingerprint,
    users, pois, checkins, friendships, first_time, last_time, extent, parts,
    (SELECT count(*) FROM draft.rejected_rows) AS rejected
FROM (
    SELECT
        coalesce(sum(hash(hash(seq, user_id), hash(poi_id, visits, part), utc_time, local_time)), 0) AS hashed,
        count(DISTINCT user_id) AS users,
        count(*) AS checkins,
        min(coalesce(local_time, utc_time)) AS first_time,
        max(coalesce(local_time, utc_time)) AS last_time,
        list_where(['train', 'validation', 'test'], [
            count(*) FILTER (part = 'train') > 0,
            count(*) FILTER (part = 'validation') > 0,
            count(*) FILTER (part = 'test') > 0
        ]) AS parts
    FROM draft.checkins
) AS visited, (
    SELECT
        coalesce(sum(hash(to_json([
            poi_id, name, lat::VARCHAR, lon::VARCHAR, category, category_path, tags::VARCHAR, region,
            closed::VARCHAR, private::VARCHAR, timezone, labels::VARCHAR
        ]))), 0) AS hashed,
        count(*) AS pois,
        [min(lat), min(lon), max(lat), max(lon)] AS extent
    FROM draft.pois
) AS catalogue, (
    SELECT coalesce(sum(hash(user_id || chr(31) || friend_id)), 0) AS hashed, count(*) AS friendships
    FROM draft.friendships
) AS pairs
