-- One row per friend of a user.
SELECT if(user_id = $user, friend_id, user_id) AS friend_id FROM friendships WHERE $user IN (user_id, friendships.friend_id) ORDER BY 1
