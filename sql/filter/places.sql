-- Removes one row per check-in at any of the places in `unwanted`.
DELETE FROM kept WHERE place IN (SELECT place FROM unwanted)
