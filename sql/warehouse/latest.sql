-- One row per check-in, and per place: the version that no later import has replaced.
CREATE OR REPLACE VIEW latest_checkins AS
FROM changes.checkins
ANTI JOIN (SELECT seq, replaces AS version FROM changes.checkins WHERE replaces IS NOT NULL) USING (seq, version);

CREATE OR REPLACE VIEW latest_pois AS
FROM changes.pois
ANTI JOIN (SELECT poi_id, replaces AS version FROM changes.pois WHERE replaces IS NOT NULL) USING (poi_id, version);

-- One row per check-in that only a live event tells of.
CREATE OR REPLACE VIEW claimed AS SELECT seq FROM changes.claims GROUP BY seq HAVING sum(sign) > 0;
