-- One row per check-in, for a dataset whose visits are all whole numbers.
CREATE OR REPLACE VIEW checkins AS
SELECT
    user_id, poi_id, utc_time, local_time, visits::BIGINT AS visits, part, seq,
    import_id, event, rating, text, trajectory
FROM warehouse.checkins
