"""Stages, experiments, the planner and MLflow logging."""
