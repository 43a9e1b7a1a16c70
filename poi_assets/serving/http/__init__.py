"""The HTTP server: its routes, access control, loaded models and map page."""
