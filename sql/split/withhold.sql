-- Moves every check-in at a seeded share of the places to test (2).
UPDATE parted SET part = 2
WHERE place IN (SELECT place FROM places WHERE draw($seed, 'withheld', poi_id) < $share)
