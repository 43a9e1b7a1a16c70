-- One row per friendship between two users who have check-ins.
SELECT one.person AS one, other.person AS other
FROM friendships
JOIN people AS one USING (user_id)
JOIN people AS other ON other.user_id = friend_id
WHERE one.person <> other.person
