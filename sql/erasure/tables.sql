-- The tables of the import in view, without what is erased. See `imports/tables.sql` for what their rows are.
CREATE SCHEMA IF NOT EXISTS scrubbed;

CREATE OR REPLACE VIEW scrubbed.files AS
SELECT file, masked AS label, digest FROM given.files JOIN masked_labels USING (label);

CREATE OR REPLACE VIEW scrubbed.checkins AS
SELECT * EXCLUDE (position, is_expired, doomed) FROM judged_checkins WHERE NOT doomed ORDER BY position;

-- A bare description says only that a check-in was at the place, and goes with it.
CREATE OR REPLACE VIEW scrubbed.descriptions AS
FROM given.descriptions ANTI JOIN theirs_alone USING (poi_id)
WHERE listed OR NOT bare OR poi_id IN (SELECT poi_id FROM judged_checkins WHERE NOT doomed);

CREATE OR REPLACE VIEW scrubbed.friendships AS
FROM given.friendships WHERE user_id NOT IN (FROM erased) AND friend_id NOT IN (FROM erased);

CREATE OR REPLACE VIEW scrubbed.category_paths AS FROM given.category_paths;

-- A broken row has no date, so a retention limit takes the text of them all.
CREATE OR REPLACE VIEW scrubbed.rejected_rows AS
SELECT * REPLACE (
    CASE WHEN getvariable('before') IS NULL AND NOT EXISTS (FROM erased WHERE mentions(text, user_id)) THEN text END AS text
)
FROM given.rejected_rows;
