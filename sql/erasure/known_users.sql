-- One row per given id that has a check-in or a friend, or fills a cell of a rejected row.
SELECT user_id FROM stored_ids WHERE is_cell AND user_id <> '' AND user_id IN (SELECT unnest($users::VARCHAR[]))
