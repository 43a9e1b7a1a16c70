-- One row per friend of a Yelp user, whose friends are one list or the word None.
SELECT * REPLACE (
    if(fault IS NULL, user_id, raw) AS raw,
    unnest(if(fault IS NULL, terms(nullif(friend_id, 'None'), ','), [NULL])) AS friend_id
)
FROM fields
