-- One row per new check-in, numbered in the order of the files, and per stored one that the import changes.
-- Numbering by a sort would cost more than the rest. Instead each block of 32 positions has a bit for each
-- repeat, and a row's number is its position less the bits before its own.
WITH blocks AS (
    SELECT block, bits, sum(bit_count(bits)) OVER (ORDER BY block)::BIGINT - bit_count(bits) AS before
    FROM (
        SELECT block, coalesce(bit_or(1::BIGINT << (position & 31)), 0) AS bits
        FROM range((SELECT count(*) // 32 + 1 FROM given.checkins)) AS every(block)
        LEFT JOIN repeats ON block = position >> 5
        WHERE block >= (SELECT min(position) >> 5 FROM repeats)
        GROUP BY block
    )
),
revised AS (
    SELECT stored.* REPLACE (
        if(stored.utc_given, coalesce(better.local_time, stored.local_time), stored.local_time) AS local_time,
        stored.local_given OR stored.utc_given AND better.local_time IS NOT NULL AS local_given,
        coalesce(better.visits, stored.visits) AS visits,
        coalesce(better.part, stored.part) AS part,
        coalesce(better.rating, stored.rating) AS rating,
        coalesce(better.text, stored.text) AS text,
        coalesce(better.trajectory, stored.trajectory) AS trajectory
    ), better.seq IS NOT NULL AS resent
    FROM timed('earlier_as_given') AS stored LEFT JOIN reconciled AS better USING (seq)
)
SELECT
    $stored + position - coalesce(before + bit_count(bits & ((1::BIGINT << (position & 31)) - 1)), 0) AS seq,
    $import_id::INTEGER AS import_id,
    user_id, poi_id, event, utc_time, new.local_time, utc_given, local_given,
    coalesce(new.visits, better.visits) AS visits,
    coalesce(new.part, better.part) AS part,
    coalesce(new.rating, better.rating) AS rating,
    coalesce(new.text, better.text) AS text,
    coalesce(new.trajectory, better.trajectory) AS trajectory,
    $import_id::INTEGER AS version,
    NULL::INTEGER AS replaces
FROM timed('given.checkins') AS new
LEFT JOIN blocks ON block = position >> 5
LEFT JOIN reconciled AS better ON first_position = position
WHERE coalesce((bits >> (position & 31)) & 1, 0) = 0
UNION ALL
SELECT
    seq, if(resent, $import_id, revised.import_id)::INTEGER,
    revised.user_id, revised.poi_id, revised.event, revised.utc_time, revised.local_time,
    revised.utc_given, revised.local_given,
    revised.visits, revised.part, revised.rating, revised.text, revised.trajectory,
    $import_id::INTEGER, revised.version
FROM revised JOIN earlier USING (seq)
WHERE checkin_hash(revised) <> checkin_hash(earlier)
