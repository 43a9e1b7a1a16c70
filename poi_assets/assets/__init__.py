"""The stages as Dagster assets, with their checks, schedules and sensors."""
