-- One row per pair of friends.
INSERT INTO draft.friendships
SELECT least(user_id, other_id), greatest(user_id, other_id)
FROM staged
WHERE reason IS NULL AND file IN (SELECT file FROM files WHERE kind = 'friends')
UNION
SELECT * FROM warehouse.friendships WHERE user_id NOT IN (FROM erased) AND friend_id NOT IN (FROM erased)
ORDER BY ALL
