-- One row per text that may be a user's id: in a check-in, a friendship, or a cell or word of a rejected row.
CREATE TEMP VIEW stored_ids AS
SELECT user_id, true AS is_cell FROM warehouse.checkins
UNION SELECT unnest([user_id, friend_id]), true FROM warehouse.friendships
UNION SELECT unnest(regexp_split_to_array(text, ' *[,;|\t"] *')), true FROM warehouse.rejected_rows
UNION SELECT unnest(regexp_split_to_array(text, '[\s,;|":{}]+')), false FROM warehouse.rejected_rows
