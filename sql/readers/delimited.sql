-- One row per record of a delimited file, split into cells.
CREATE OR REPLACE TEMP VIEW source AS
SELECT
    line,
    text,
    CASE
        WHEN NOT quoted THEN string_split(text, getvariable('delimiter'))
        -- Split at quotes, every second piece lies inside a cell; an empty one between two is a doubled quote.
        WHEN well_formed THEN string_split(
            array_to_string(
                list_transform(string_split(' ' || text || ' ', '"'), lambda piece, place: CASE
                    WHEN place % 2 = 0 THEN piece
                    WHEN piece = '' THEN '"'
                    ELSE replace(piece, getvariable('delimiter'), chr(31))
                END),
                ''
            )[2:-2],
            chr(31)
        )
        ELSE list_transform(
            regexp_extract_all(
                text || getvariable('delimiter'),
                replace('( *"(?:[^"]|"")*" *|[^,]*)[,]', ',', getvariable('delimiter')),
                1
            ),
            lambda cell: replace(regexp_replace(cell, '(?s)^ *"(.*)" *$', '\1'), '""', '"')
        )
    END AS cells,
    CASE
        WHEN NOT quoted OR well_formed THEN NULL
        WHEN regexp_matches(text, '(^|[' || getvariable('delimiter') || ']) *"([^"]|"")*$') THEN 'unclosed quote'
    END AS fault,
    unfinished
FROM (
    SELECT
        *,
        contains(text, '"') AS quoted,
        CASE WHEN quoted THEN regexp_full_match(text, getvariable('well_formed')) END AS well_formed
    FROM records
    WHERE line + 0 > getvariable('skip')  -- as a sum, so that it is not handed to the stream to filter
)
