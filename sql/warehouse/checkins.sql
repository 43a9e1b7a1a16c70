-- One row per check-in that is kept, numbered in the order of the files.
INSERT INTO draft.checkins
-- Numbering by a sort would cost more than the rest. Instead each block of 32 places has a bit for each one
-- that is kept, and a row's number is the count of bits before its own.
WITH blocks AS (
    SELECT *, sum(bit_count(bits)) OVER (ORDER BY block)::BIGINT - bit_count(bits) AS before
    FROM (
        SELECT place >> 5 AS block, bit_or(1::BIGINT << (place & 31)) AS bits
        FROM given ANTI JOIN repeats USING (place)
        GROUP BY block
    )
)
SELECT before + bit_count(bits & ((1::BIGINT << (place & 31)) - 1)) AS seq,
    user_id, poi_id, utc_time, local_time, visits, part, utc_given, local_given
FROM timed('given') JOIN blocks ON block = place >> 5
WHERE (bits >> (place & 31)) & 1 = 1
