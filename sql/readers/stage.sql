-- One row per row of a source, read into values, or with the reason why it cannot be.
INSERT INTO staged
WITH sorted AS (SELECT *, plain_iso(time) AS plain FROM mended),
marked AS (SELECT *, if(plain, '', zone_mark(time)) AS mark FROM sorted),
bare AS (SELECT *, without_zone(time, mark) AS reading FROM marked),
parsed AS (
    SELECT
        *,
        if(plain, try_cast(time AS TIMESTAMP), clock(reading, $date_order)) AS moment,
        CASE
            WHEN plain THEN if($utc OR suffix(time, 'Z'), 0, NULL)
            WHEN mark <> '' THEN minutes_east(mark)
            WHEN $utc OR epoch_shaped(time) THEN 0
        END AS zone,
        minutes_east(utc_offset) AS east,
        try_cast(if(local LIKE '____-%', without_zone(local, zone_mark(local)), NULL) AS TIMESTAMP) AS stated_local,
        amount(visits, $thousands) AS count,
        number(rating) AS stars,
        coalesce(part_named(part), $part) AS split_part
    FROM bare
),
judged AS (
    SELECT
        *,
        CASE
            WHEN fault IS NOT NULL THEN fault
            WHEN user_id = $header_user OR poi_id = $header_poi AND $kind = 'pois' THEN 'repeats the header'
            WHEN user_id IS NULL AND $kind <> 'pois' THEN 'no user'
            WHEN contains(user_id, chr(65533)) THEN 'garbled characters in the user id'
            WHEN $kind = 'friends' THEN CASE
                WHEN friend_id IS NULL THEN 'no friend' WHEN friend_id = user_id THEN 'own friend'
            END
            WHEN poi_id IS NULL THEN 'no POI'
            WHEN $kind = 'pois' AND lower(poi_id) = 'total' AND tidy(name) IS NULL THEN 'a row of totals'
            WHEN $has_time AND time IS NULL AND stated_local IS NULL THEN 'no time'
            WHEN time IS NOT NULL AND plausible(moment) IS NOT TRUE OR mark <> '' AND zone IS NULL THEN 'unreadable time'
            WHEN east IS NULL AND words(utc_offset) IS NOT NULL THEN 'unreadable offset'
            WHEN coalesce(moment, stated_local) > $horizon THEN 'in the future'
            WHEN $has_visits AND (count > 0 AND count < 1e9) IS NOT TRUE THEN 'visits is not a positive number'
            WHEN words(rating) IS NOT NULL AND isfinite(stars) IS NOT TRUE THEN 'rating is not a number'
            WHEN part IS NOT NULL AND split_part IS NULL THEN 'part is not train, validation or test'
        END AS reason,
        moment - to_minutes(coalesce(zone, east)) AS utc_time
    FROM parsed
)
SELECT
    $file,
    $kind,
    if($consecutive, NULL, line),
    user_id,
    if($kind = 'friends', friend_id, poi_id),
    event_named(event, getvariable('events')),
    utc_time,
    -- +00:00 and Z tell the instant, and nothing of where the user was.
    coalesce(stated_local, if(zone IS NULL, moment, utc_time + to_minutes(coalesce(east, nullif(zone, 0))))),
    count,
    split_part,
    if(isfinite(stars), stars, NULL),
    words(text),
    words(trajectory),
    if($describes, concat(
        lat, chr(31), lon, chr(31), name, chr(31), category, chr(31), category_path, chr(31),
        tags, chr(31), region, chr(31), closed, chr(31), open, chr(31), private, chr(31),
        description, chr(31), hours, chr(31), brand, chr(31), recommendable
    ), NULL),
    CASE WHEN reason IS NULL THEN NULL WHEN blank(row_text(raw, cells, $delimiter)) THEN '' ELSE reason END,
    CASE WHEN reason IS NOT NULL THEN left(row_text(raw, cells, $delimiter), 1000) END
FROM judged
