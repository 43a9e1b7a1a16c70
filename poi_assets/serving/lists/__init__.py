"""From a checked query to its rows: look-ups, live restrictions, ranking and reasons."""
