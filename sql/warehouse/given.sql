-- One row per check-in, stored or new, with the times its file gave. `place` orders them, with gaps.
CREATE VIEW given AS
WITH every AS (
    SELECT seq AS place, NULL::INTEGER AS file, NULL::BIGINT AS line, user_id, poi_id,
        if(utc_given, utc_time, NULL) AS utc_time, if(local_given, local_time, NULL) AS local_time, visits, part
    FROM warehouse.checkins ANTI JOIN erased USING (user_id)
    UNION ALL
    SELECT getvariable('stored') + rowid, file, line, user_id, other_id, utc_time, local_time, visits, part
    FROM staged
    WHERE reason IS NULL AND file IN (SELECT file FROM files WHERE kind = 'checkins')
)
-- Zones differ by whole quarters of an hour, so the same check-in has the same key in any of them.
SELECT *, hash(user_id, poi_id, epoch_us(coalesce(utc_time, local_time)) % 900_000_000) AS rough_key FROM every
