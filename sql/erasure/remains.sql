-- One row: whether any import holds something of a forgotten user, or from before the retention limit.
SELECT EXISTS (FROM erased) OR getvariable('before') IS NOT NULL AND (
    EXISTS (FROM judged_checkins WHERE is_expired) OR EXISTS (FROM given.rejected_rows WHERE text IS NOT NULL)
)
