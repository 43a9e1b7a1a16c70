-- How text becomes terms. Case folding is lower-casing, but for two letters.
CREATE TEMP MACRO folded(text) AS trim(replace(replace(lower(text), 'ß', 'ss'), 'ς', 'σ'));
CREATE TEMP MACRO words_in(text) AS
    regexp_extract_all(regexp_replace(folded(text), '[''’](s\b)?', '', 'g'), '[\pL\pN][\pL\pM\pN]*')
