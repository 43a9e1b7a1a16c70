"""Which model is served: the choice, rollback, and what readers must be told."""
