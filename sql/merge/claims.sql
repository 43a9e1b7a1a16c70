-- One row per check-in that live events bring, and per such check-in that a file bears out.
SELECT seq, 1 AS sign FROM written.checkins WHERE $live AND replaces IS NULL
UNION ALL
SELECT seq, -1 FROM claimed SEMI JOIN repeats USING (seq) WHERE NOT $live
