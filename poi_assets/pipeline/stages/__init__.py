"""One module per domain, each declaring its stages and registering its models."""
