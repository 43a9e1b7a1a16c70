-- One row per row of the source, with its cells named by role. A role that no column plays is NULL.
CREATE OR REPLACE TEMP VIEW fields AS
SELECT
    line,
    raw,
    cells,
    coalesce(fault, misshapen(cells, getvariable('fewest'), getvariable('most'))) AS fault,
    tidy(cells[getvariable('place').user]) AS user_id,
    tidy(cells[getvariable('place').poi]) AS poi_id,
    tidy(cells[getvariable('place').friend]) AS friend_id,
    CASE
        WHEN getvariable('place').date IS NULL THEN tidy(cells[getvariable('place').time])
        ELSE tidy(cells[getvariable('place').date]) || ' ' || tidy(cells[getvariable('place').time])
    END AS time,
    tidy(cells[getvariable('place').local]) AS local,
    tidy(cells[getvariable('place').offset]) AS utc_offset,
    tidy(cells[getvariable('place').visits]) AS visits,
    tidy(cells[getvariable('place').part]) AS part,
    tidy(cells[getvariable('place').event]) AS event,
    tidy(cells[getvariable('place').rating]) AS rating,
    tidy(cells[getvariable('place').text]) AS text,
    tidy(cells[getvariable('place').trajectory]) AS trajectory,
    cells[getvariable('place').lat] AS lat,
    cells[getvariable('place').lon] AS lon,
    cells[getvariable('place').name] AS name,
    cells[getvariable('place').category] AS category,
    cells[getvariable('place').category_path] AS category_path,
    cells[getvariable('place').tags] AS tags,
    cells[getvariable('place').region] AS region,
    cells[getvariable('place').closed] AS closed,
    cells[getvariable('place').open] AS open,
    cells[getvariable('place').private] AS private,
    cells[getvariable('place').description] AS description,
    cells[getvariable('place').hours] AS hours,
    cells[getvariable('place').brand] AS brand,
    cells[getvariable('place').recommendable] AS recommendable
FROM source
