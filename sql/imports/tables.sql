-- The tables of one import, as `imports/` keeps them: what its files said, less what is erased or expired.
CREATE SCHEMA IF NOT EXISTS incoming;

-- One row per file. `digest` recognises check-ins without times when they come again.
CREATE OR REPLACE VIEW incoming.files AS SELECT file, label, digest FROM main.files;

-- One row per check-in that could be read, in the order of the files, with the times that they gave.
CREATE OR REPLACE VIEW incoming.checkins AS
SELECT file, line, user_id, other_id AS poi_id, event, utc_time, local_time, visits, part, rating, text, trajectory
FROM numbered
WHERE reason IS NULL AND kind = 'checkins';

-- One row per different description of a place. `listed` is true for a POI table's.
CREATE OR REPLACE VIEW incoming.descriptions AS
SELECT
    file, poi_id, listed, bare, votes, first_row, position, name, kinds, labels, tags, region, closed, private,
    text, hours, brand, recommendable
FROM described LEFT JOIN parsed_hours USING (given_hours);

-- One row per pair of friends.
CREATE OR REPLACE VIEW incoming.friendships AS
SELECT DISTINCT least(user_id, other_id) AS user_id, greatest(user_id, other_id) AS friend_id
FROM staged
WHERE reason IS NULL AND kind = 'friends';

-- One row per category that a table of categories places in a hierarchy.
CREATE OR REPLACE VIEW incoming.category_paths AS
SELECT category, arg_min(category_path, rowid) AS category_path FROM new_paths GROUP BY category;

-- One row per row that could not be read. Such a row cannot be matched to a hash or a date, so once anything
-- has been erased its text is not kept.
CREATE OR REPLACE VIEW incoming.rejected_rows AS
SELECT file, line, reason, if(getvariable('anything_erased'), NULL, raw) AS text
FROM numbered
WHERE reason NOT IN ('', 'forgotten user', 'before the retention limit');
