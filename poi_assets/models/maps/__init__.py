"""MAPS, and its halves CLM and SLM."""
