-- One row per new pair of friends.
FROM given.friendships
ANTI JOIN (FROM changes.friendships SEMI JOIN given.friendships USING (user_id, friend_id)) USING (user_id, friend_id)
ORDER BY ALL
