-- Removes one row per check-in outside the local dates, both included, or without a time.
DELETE FROM kept
WHERE time IS NULL OR time < epoch($since::DATE) OR time >= epoch($until::DATE + 1)
