-- One row: a hash of a file's check-ins that does not depend on their order, or on DuckDB's version.
SELECT md5(coalesce(
    sum(md5_number_lower(concat_ws(chr(31), user_id, other_id, coalesce(visits, 1), part, event, rating, text, trajectory))), 0
)::VARCHAR)
FROM staged
WHERE file = ? AND reason IS NULL
