"""What there is to compute, and what of it is stale."""
