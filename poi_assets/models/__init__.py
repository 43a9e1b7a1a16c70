"""Arrays in, arrays out: nothing here knows of Dagster, MLflow or files."""
