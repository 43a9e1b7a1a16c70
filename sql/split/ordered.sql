-- One row per event with its part, each user's oldest first.
SELECT
    person, place, coalesce(time, $no_time) AS time, visits, interest, rating, trajectory, part,
    seq::UINTEGER AS seq
FROM parted
ORDER BY person, instant NULLS FIRST, seq
