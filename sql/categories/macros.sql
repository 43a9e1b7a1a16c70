-- How a category's name is matched against a list of lower-case names.
-- A name's levels, from the broadest to the whole name.
CREATE OR REPLACE TEMP MACRO levels_of(name) AS
    list_transform(regexp_split_to_array(lower(name), '[>:;,|]') || [lower(name)], lambda level: trim(level));
-- In a list, "* bar" stands for any level whose last word is "bar".
CREATE OR REPLACE TEMP MACRO is_listed(level, names) AS
    list_contains(names, level) OR NOT contains(level, '>') AND list_contains(names, '* ' || split_part(level, ' ', -1))
