-- One row per text that may be a user's id: in any import's check-ins, friendships, or cells or words of rejected rows.
CREATE OR REPLACE VIEW stored_ids AS
SELECT user_id, true AS is_cell FROM given.checkins
UNION SELECT unnest([user_id, friend_id]), true FROM given.friendships
UNION SELECT unnest(regexp_split_to_array(text, ' *[,;|\t"] *')), true FROM given.rejected_rows
UNION SELECT unnest(regexp_split_to_array(text, '[\s,;|":{}]+')), false FROM given.rejected_rows
