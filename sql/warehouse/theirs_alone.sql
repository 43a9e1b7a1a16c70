-- One row per place that goes with an erased user: nobody else has been there, and either it was private
-- through them or only their check-ins told of it.
CREATE TABLE theirs_alone AS
(
    SELECT poi_id FROM erased_places
    UNION
    SELECT poi_id FROM warehouse.pois WHERE NOT listed AND EXISTS (FROM erased)
)
EXCEPT
SELECT poi_id FROM warehouse.checkins ANTI JOIN erased USING (user_id)
EXCEPT
SELECT poi_id FROM described WHERE NOT listed
