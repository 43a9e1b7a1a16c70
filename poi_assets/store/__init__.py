"""The home folder: DuckDB warehouses, immutable artifacts and locks."""
