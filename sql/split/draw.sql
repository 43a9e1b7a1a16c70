-- A number in [0, 1) that depends only on the text it is given, on any machine and at any thread count.
CREATE TEMP MACRO draw(seed, a, b) AS (md5_number_lower(concat_ws(':', seed, a, b)) >> 11) / 9007199254740992
