-- One row: what the import adds to each of the dataset's totals, and what it corrects and repeats.
WITH checkins AS (
    SELECT 1 AS sign, part, checkin_hash(new) AS hashed, import_id = version AND replaces IS NOT NULL AS corrected
    FROM written.checkins AS new
    UNION ALL
    SELECT -1, part, checkin_hash(earlier), false
    FROM earlier SEMI JOIN (FROM written.checkins WHERE replaces IS NOT NULL) USING (seq)
),
pois AS (
    SELECT 1 AS sign, poi_hash(new) AS hashed FROM written.pois AS new
    UNION ALL
    SELECT -1, poi_hash(previous) FROM previous SEMI JOIN (FROM written.pois WHERE replaces IS NOT NULL) USING (poi_id)
)
SELECT
    coalesce(checkins_hash, 0) + coalesce(pois_hash, 0) + coalesce(friendships_hash, 0)
        + (SELECT coalesce(sum(sign * (hash(seq) >> 1)::BIGINT), 0) FROM written.claims) AS hash,
    coalesce(COLUMNS(* EXCLUDE (checkins_hash, pois_hash, friendships_hash)), 0),
    (SELECT count(*) FROM written.users) AS users,
    (SELECT count(*) FROM written.rejected_rows) AS rejected,
    (SELECT count(*) FROM repeats) + (SELECT count(*) FROM given.rejected_rows) - coalesce(corrected, 0) AS set_aside
FROM (
    SELECT
        sum(sign * (hashed >> 1)::BIGINT) AS checkins_hash,
        sum(sign) AS checkins,
        sum(corrected::INTEGER) AS corrected,
        sum(if(part = 'train', sign, 0)) AS train,
        sum(if(part = 'validation', sign, 0)) AS validation,
        sum(if(part = 'test', sign, 0)) AS test
    FROM checkins
), (
    SELECT sum(sign * (hashed >> 1)::BIGINT) AS pois_hash, sum(sign) AS pois, count_if(sign > 0) AS described FROM pois
), (
    SELECT sum(hash(user_id || chr(31) || friend_id)) AS friendships_hash, count(*) AS friendships FROM written.friendships
)
