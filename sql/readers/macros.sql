-- How cells of text become values. Each gives NULL for what it cannot read.

CREATE MACRO tidy(cell) AS CASE
    WHEN cell >= '!' AND NOT suffix(cell, ' ') AND NOT suffix(cell, chr(9)) THEN cell
    ELSE nullif(trim(cell, E' \t\n'), '')
END;

CREATE MACRO row_text(raw, cells, delimiter) AS coalesce(raw, array_to_string(cells, delimiter), '');
CREATE MACRO blank(text) AS regexp_full_match(text, '[\s,;|"]*');

CREATE MACRO misshapen(cells, fewest, most) AS CASE
    WHEN fewest > 0 AND cells[fewest] IS NULL THEN 'too few fields'
    WHEN cells[most + 1] IS NULL THEN NULL
    WHEN trim(array_to_string(cells[most + 1:], '')) <> '' THEN 'too many fields'
END;

-- Text that describes a place, without the words that programs write for nothing.
CREATE MACRO words(cell) AS CASE
    WHEN NOT cell IN ['', '\N', 'NULL', 'null', 'None', 'nan', 'NaN', 'NA', 'N/A', 'n/a', '#N/A', '[]'] THEN cell
END;

CREATE MACRO number(cell) AS try_cast(translate(cell, ',−', '.-') AS DOUBLE);

CREATE MACRO degrees(cell) AS coalesce(number(cell), CASE
    WHEN regexp_full_match(cell, '\([\d.,]+\)|[\d.,]+(-|°? ?[SW])') THEN -number(trim(cell, '()-° SW'))
    ELSE number(rtrim(cell, '° NE'))
END);

CREATE MACRO amount(cell, thousands) AS CASE
    WHEN length(cell) < 5 THEN number(cell)
    WHEN regexp_full_match(cell, '[1-9]\d{0,2}([ ' || thousands || ']\d{3})+') THEN number(translate(cell, ' .,', ''))
    ELSE number(cell)
END;

CREATE MACRO flag(cell) AS CASE
    WHEN lower(cell) IN ['true', 't', 'yes', 'y', 'x', '1', '1.0', 'closed', 'private', 'wahr', 'ja', 'vrai', 'oui'] THEN true
    WHEN lower(cell) IN ['false', 'f', 'no', 'n', '0', '0.0', 'open', 'public', 'falsch', 'nein', 'faux', 'non'] THEN false
END;

CREATE MACRO part_named(cell) AS CASE
    WHEN lower(cell) IN ['train', 'training'] THEN 'train'
    WHEN lower(cell) IN ['validation', 'valid', 'val', 'tune', 'dev'] THEN 'validation'
    WHEN lower(cell) IN ['test', 'testing'] THEN 'test'
END;

-- NULL for a visit. A word that is not in `spellings` stays the user's own.
CREATE MACRO event_named(cell, spellings) AS
    nullif(coalesce(spellings[translate(lower(cell), ' _-', '')], lower(words(cell))), 'visit');

CREATE MACRO first_value_of(object, keys) AS
    list_filter(list_transform(keys, lambda key: object->>('/' || key)), lambda found: found <> '')[1];

-- A list written as JSON, as Python prints it, or joined by a separator.
CREATE MACRO terms(cell, separators) AS list_filter(
    list_transform(
        CASE
            WHEN NOT prefix(cell, '[') THEN regexp_split_to_array(cell, separators)
            WHEN json_valid(cell) THEN json_extract_string(cell, '$[*]')
            ELSE coalesce(try_cast(cell AS VARCHAR[]), [cell])
        END,
        lambda term: trim(term)
    ),
    lambda term: term <> ''
);

-- Minutes east of UTC, from ±hh:mm, ±hhmm, or a number of hours, minutes or seconds.
CREATE MACRO minutes_east(cell) AS CASE
    WHEN cell IN ['Z', '+00', '+0000', '+00:00', 'UTC', 'GMT', 'z'] THEN 0
    WHEN length(cell) < 5 AND try_cast(cell AS INTEGER) % 15 = 0 AND abs(try_cast(cell AS INTEGER)) <= 14 * 60 THEN
        try_cast(cell AS INTEGER)
    WHEN regexp_full_match(cell, '(UTC|GMT)?([+-]?(0?\d|1[0-4]):|[+-](0\d|1[0-4]))[0-5]\d') THEN
        if(contains(cell, '-'), -1, 1) * (60 * trim(cell[:-3], 'UTCGM+-:')::INTEGER + right(cell, 2)::INTEGER)
    WHEN abs(number(ltrim(cell, 'UTCGM'))) <= 14 THEN (60 * number(ltrim(cell, 'UTCGM')))::INTEGER
    WHEN abs(number(cell)) <= 14 * 60 AND number(cell) % 15 = 0 THEN number(cell)::INTEGER
    WHEN abs(number(cell)) <= 14 * 3600 AND number(cell) % 900 = 0 THEN (number(cell) / 60)::INTEGER
END;

-- The commonest ISO forms, which need only a cast.
CREATE MACRO plain_iso(cell) AS CASE strlen(cell)
    WHEN 19 THEN cell LIKE '____-__-_____:__:__'
    WHEN 20 THEN cell LIKE '____-__-_____:__:__Z'
    WHEN 16 THEN cell LIKE '____-__-_____:__'
    ELSE false
END;
CREATE MACRO foursquare_shaped(cell) AS cell LIKE '___ ___ __ __:__:__ _____ ____';
CREATE MACRO epoch_shaped(cell) AS regexp_full_match(cell, '(\d{9,10}|\d{12,13}|\d{16}|\d{19})([.,]\d+)?');

-- The zone that a time ends with, or ''. An epoch is UTC without saying so.
CREATE MACRO zone_mark(cell) AS CASE
    WHEN NOT contains(cell, ':') THEN ''
    WHEN suffix(cell, 'Z') THEN 'Z'
    WHEN foursquare_shaped(cell) THEN cell[21:25]
    WHEN cell LIKE '%:__+__:__' OR cell LIKE '%:__-__:__' THEN right(cell, 6)
    ELSE regexp_extract(cell, ':[\d.,:]+(?: ?[AaPp][Mm])? ?(z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?)$', 1)
END;

CREATE MACRO without_zone(cell, mark) AS CASE
    WHEN mark = '' THEN cell
    WHEN foursquare_shaped(cell) THEN cell
    ELSE left(cell, -length(mark))
END;

CREATE MACRO day_text(cell) AS
    trim(regexp_replace(regexp_replace(cell, '(T| at | |,)+\d\d?:\d\d.*', ''), '[\s,./-]+', ' ', 'g'));

CREATE MACRO day_first(cell) AS try_strptime(day_text(cell), ['%d %m %y', '%d %m %Y']);
CREATE MACRO month_first(cell) AS try_strptime(day_text(cell), ['%m %d %y', '%m %d %Y']);
CREATE MACRO needs_order(cell) AS regexp_matches(cell, '^\d\d?[-/.] ?\d\d?[-/.] ?\d\d');

CREATE MACRO time_of_day(cell) AS CASE
    WHEN NOT contains(cell, ':') THEN TIME '00:00'
    ELSE try_strptime(
        replace(upper(regexp_replace(regexp_extract(cell, '\d\d?:\d\d.*'), '(?i)([ap])\.m\.', '\1m')), ' ', ''),
        ['%H:%M:%S', '%H:%M', '%I:%M:%S%p', '%I:%M%p', '%H:%M:%S.%f', '%I:%M:%S.%f%p']
    )::TIME
END;

-- The reading on the clock, for a time without its zone.
CREATE MACRO clock(cell, date_order) AS CASE
    WHEN foursquare_shaped(cell) THEN try_strptime(cell[5:20] || cell[27:30], '%b %d %H:%M:%S %Y')
    WHEN epoch_shaped(cell) THEN make_timestamp(CASE
        WHEN number(cell) < 6e8 THEN NULL  -- before 1989: a time that lost its last digit
        WHEN number(cell) < 1e10 THEN number(cell) * 1e6
        WHEN number(cell) < 1e13 THEN number(cell) * 1e3
        WHEN number(cell) < 1e16 THEN number(cell)
        ELSE number(cell) / 1e3
    END::BIGINT)
    WHEN regexp_full_match(cell, '\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)? ?)?') THEN try_cast(cell AS TIMESTAMP)
    WHEN needs_order(cell) THEN time_of_day(cell) + CASE
        WHEN date_order = 'dmy' THEN day_first(cell)
        WHEN date_order = 'mdy' THEN month_first(cell)
        WHEN day_first(cell) <> month_first(cell) THEN NULL
        ELSE coalesce(day_first(cell), month_first(cell))
    END::DATE
    WHEN regexp_full_match(cell, '[3-6]\d{4}([.,]\d+)?') THEN  -- a spreadsheet's count of days
        TIMESTAMP '1899-12-30' + to_seconds(round(number(cell) * 86400))
    WHEN regexp_full_match(cell, '\d{8}(T?\d{6})?') THEN try_strptime(replace(cell, 'T', ''), ['%Y%m%d', '%Y%m%d%H%M%S'])
    WHEN NOT regexp_matches(cell, '^\d{4}-\d\d-\d$|:\d$') THEN time_of_day(cell) + try_strptime(day_text(cell), [
        '%Y %m %d', '%d %b %y', '%d %b %Y', '%d %B %Y', '%b %d %Y', '%B %d %Y',
        '%a %d %b %Y', '%a %b %d %Y', '%A %d %B %Y', '%A %B %d %Y'
    ])::DATE
END;

CREATE MACRO plausible(moment) AS moment >= TIMESTAMP '1971-01-01' AND moment < TIMESTAMP '2100-01-01';
