-- What the statements that write a warehouse share.

-- The zone's clock at an instant, and the instant of a reading on it.
CREATE MACRO local_from(utc_time, zone) AS timezone(zone, make_timestamptz(epoch_us(utc_time)));
CREATE MACRO utc_from(local_time, zone) AS make_timestamp(epoch_us(timezone(zone, local_time)));

-- Check-ins that hold the times their files gave, with the other time worked out.
CREATE MACRO timed(checkins) AS TABLE
SELECT
    given.* REPLACE (
        coalesce(utc_time, utc_from(local_time, zone)) AS utc_time,
        coalesce(local_time, local_from(utc_time, zone)) AS local_time
    ),
    given.utc_time IS NOT NULL AS utc_given,
    given.local_time IS NOT NULL AS local_given
FROM query_table(checkins) AS given LEFT JOIN clocks USING (poi_id);

-- Zones differ by whole quarters of an hour, so the same check-in has the same key in any of them.
CREATE MACRO rough_key(user_id, poi_id, moment) AS hash(user_id, poi_id, epoch_us(moment) % 900_000_000);

-- Hashes of what readers see of a row. The dataset's fingerprint is their sum, so it can follow a change.
CREATE MACRO checkin_hash(it) AS hash(
    hash(it.seq, it.user_id), hash(it.poi_id, coalesce(it.visits, 1), it.part), it.utc_time, it.local_time,
    hash(it.event, it.rating), it.text, it.trajectory
);
CREATE MACRO poi_hash(it) AS hash(
    hash(it.poi_id, it.name, it.lat, it.lon), hash(it.category, it.category_path, it.tags, it.region),
    hash(it.closed IS TRUE, it.private, it.timezone, it.labels), hash(it.text, it.hours, it.brand, it.recommendable),
    it.given_tags IS NULL
);

CREATE MACRO sorted_set(terms) AS list_sort(list_distinct(terms));
CREATE MACRO among(id, salt, digests) AS sha256(salt || id) IN (SELECT unnest(digests::VARCHAR[]));

-- Whether a check-in's day, local where that is known, is before a retention limit. False without a limit.
CREATE MACRO expired(utc_time, local_time, zone, before) AS CASE
    WHEN coalesce(local_time, utc_time) < before::DATE + 1
    THEN coalesce(local_time, local_from(utc_time, zone), utc_time) < before::DATE
    ELSE false
END;

-- Whether an id stands in a text as a whole word: "al" is not in "Town Hall".
CREATE MACRO mentions(text, id) AS CASE
    WHEN contains(text, id) THEN regexp_matches(text, '(^|[^\pL\pN])' || regexp_escape(id) || '($|[^\pL\pN])')
    ELSE false
END;
