-- One row: whether a user has a check-in or a friend, or fills a cell of a rejected row.
SELECT $user <> '' AND (
    EXISTS (FROM warehouse.checkins WHERE user_id = $user)
    OR EXISTS (FROM warehouse.friendships WHERE $user IN (user_id, friend_id))
    OR EXISTS (
        FROM warehouse.rejected_rows
        WHERE contains(text, $user) AND list_contains(regexp_split_to_array(text, ' *[,;|\t"] *'), $user)
    )
) AS known
