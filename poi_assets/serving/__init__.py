"""The Recommender, and the HTTP API, map page and export built on it."""
