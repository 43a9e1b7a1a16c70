-- Marks the last staged row as cut off.
UPDATE staged SET reason = 'cut off', raw = left(?, 1000) WHERE rowid = ? AND reason IS DISTINCT FROM ''
