"""From a query to its top N, for evaluation and serving alike."""
