"""Experiment files, tuning, and scoring models that were built elsewhere."""
